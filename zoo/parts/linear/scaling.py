"""Observations as points in the unit cube, whatever their bounds.

A TD update goes back and forth between a state and the next. So a scale remembers the last two
observations that it scaled, each in a slot, and an encoder keeps the features of each slot.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task
from zoo.interface.decorators import FixedWidth, compiled
from zoo.interface.errors import Unsuitable
from zoo.parts.linear.feature_settings import Features

UNBOUNDED = 1e30  # some environments write "no bound" as the largest float32
BELOW_ONE = 1 - 1e-9
NO_SLOT = -1


@compiled
class BoxScale:
    """Bounded dimensions are scaled linearly. Others are squashed by x / (1 + |x|)."""

    point: FixedWidth
    recent: FixedWidth

    def __init__(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> None:
        has_low, has_high = low > -UNBOUNDED, high < UNBOUNDED
        self.bounded = has_low & has_high
        width = np.where(self.bounded & (high > low), high - low, 1.0)
        self.origin = np.select([has_low, has_high], [low, high], 0.0)
        self.slope = np.where(has_low | has_high, 1 / width, 0.5)
        self.intercept = np.select([has_low, has_high], [0.0, 1.0], 0.5)
        self.point, self.recent = np.zeros(len(low)), np.full((2, len(low)), np.nan)
        self.newest = 0  # the slot of the observation that was scaled last

    def slot_of(self, observation: Any) -> int:
        for slot in range(2):
            same = True
            for j in range(len(self.point)):
                same &= observation[j] == self.recent[slot, j]
            if same:
                return slot
        return NO_SLOT

    def scale(self, observation: Any) -> NDArray[np.float64]:
        self.newest = 1 - self.newest
        for j in range(len(self.point)):
            self.recent[self.newest, j] = observation[j]
            x = observation[j] - self.origin[j]
            x = self.intercept[j] + self.slope[j] * (x if self.bounded[j] else x / (1 + abs(x)))
            self.point[j] = min(x, BELOW_ONE) if x > 0 else 0.0  # a NaN too must give a valid tile
        return self.point


@compiled
class IndexScale:
    """An index as a place on a line, which suits a chain of states."""

    def __init__(self, n: int) -> None:
        self.n, self.point = n, np.zeros(1)
        self.recent, self.newest = np.full(2, -1), 0

    def slot_of(self, observation: Any) -> int:
        for slot in range(2):
            if observation == self.recent[slot]:
                return slot
        return NO_SLOT

    def scale(self, observation: Any) -> NDArray[np.float64]:
        self.newest = 1 - self.newest
        self.point[0], self.recent[self.newest] = (observation + 0.5) / self.n, observation
        return self.point


Scale = BoxScale | IndexScale


def scale_for(features: Features, task: Task) -> Scale:
    space: Any = task.observation_space
    if not space.shape:
        return IndexScale(task.n_observations)
    low = np.array(features.low or space.low, np.float64)
    high = np.array(features.high or space.high, np.float64)
    if (low > high).any():
        raise Unsuitable("the features' 'low' lies above their 'high'")
    return BoxScale(low, high)
