"""Plays a point's episodes side by side, so that a network is asked once for all their steps.

To `play`, lanes are one environment, whose observations and actions are stacks.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.counting import EpisodeCounter
from zoo.environments.spaces import Space
from zoo.interface.decorators import compiled, interpreted
from zoo.records.spec import Budget

MOST_LANES = 50


@compiled
class Lanes:
    """Environments that each play a number of whole episodes that is fixed beforehand.

    Keeping the first to finish would favour short episodes. All lanes draw from one generator, the
    one that a single environment would have had, so an agent that plays alone meets that stream.
    """

    def __init__(self, envs: Sequence[Any], space: Space) -> None:
        self.envs, self.masked = envs, False
        self.counter = EpisodeCounter(Budget(0, "episodes"))
        self.observations = np.zeros((len(envs), *(space.shape or ())), space.dtype)
        self.playing = np.zeros(len(envs), np.int64)  # the lane of each row of a stack
        self.rows = 0

    @interpreted
    def open(self, episodes: int, seed: int) -> None:
        rng, self.rows = np.random.default_rng(seed), min(episodes, len(self.envs))
        self.counter.open(episodes)
        for lane, env in enumerate(self.envs[: self.rows]):
            env.draw_from(rng)
            env.counter.open(len(range(lane, episodes, self.rows)))

    def reset(self) -> Any:
        for lane in range(self.rows):
            self.show(lane, lane, self.envs[lane].reset())
        return self.observations[: self.rows].copy()

    def mask(self) -> NDArray[np.bool_]:
        raise NotImplementedError

    def step(self, actions: Any) -> tuple[Any, float, bool, bool]:
        """A lane starts its next episode by itself, and leaves the stack after its last."""
        rows, total = 0, self.counter
        for row in range(self.rows):
            lane = self.playing[row]
            env = self.envs[lane]
            observation, _, terminated, truncated = env.step(actions[row])
            if terminated or truncated:
                if env.counter.spent == env.counter.budget:
                    total.spent += env.counter.spent
                    total.total += env.counter.total
                    total.cut += env.counter.cut
                    continue
                observation = env.reset()
            self.show(rows, lane, observation)
            rows += 1
        total.steps += self.rows
        self.rows = rows
        return self.observations[:rows].copy(), 0.0, False, False

    def show(self, row: int, lane: int, observation: Any) -> None:
        self.playing[row] = lane
        np.positive(observation, self.observations[row : row + 1])  # `=` takes seconds to compile
