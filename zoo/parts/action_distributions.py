"""Action distributions over a function's outputs, and the gradients of their log-probabilities.

Each remembers the actions that it drew, by their step `t` in a trajectory.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task
from zoo.interface.decorators import compiled
from zoo.parts.exploration import greedy_probabilities, sample, softmax
from zoo.parts.linear.scaling import UNBOUNDED
from zoo.parts.masks import ActionMask

Doubles = NDArray[np.float64]

# σ is kept in this range, in units of half an action's range.
LOG_SIGMA_MIN, LOG_SIGMA_MAX = math.log(0.02), 0.0


@compiled
class Softmax:
    """π(a) ∝ exp(output a), over the allowed actions."""

    def __init__(self, n_actions: int, capacity: int) -> None:
        self.mask = ActionMask(n_actions)
        self.actions = np.zeros(capacity, np.int64)
        self.masks = np.ones((capacity, n_actions), np.bool_)
        self.out = np.zeros(n_actions)

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.mask.set(mask)

    def probabilities(self, outputs: Doubles) -> Doubles:
        return softmax(self.mask.apply(outputs), self.out)

    def deployed(self, outputs: Doubles, mode: bool) -> Doubles:
        """The probabilities or, for the mode, equal ones for the likeliest actions."""
        chances = self.probabilities(outputs)
        return greedy_probabilities(chances) if mode else chances.copy()

    def draw(self, outputs: Doubles, rng: np.random.Generator, mode: bool = False) -> Any:
        return sample(self.deployed(outputs, mode) if mode else self.probabilities(outputs), rng)

    def remember(self, t: int, action: Any) -> None:
        self.actions[t] = action
        for each in range(len(self.out)):
            self.masks[t, each] = self.mask.allowed[each]

    def gradient(self, outputs: Doubles, t: int, advantage: float) -> Doubles:
        """∇ ln π, which is 1 at the action taken, less π."""
        self.mask.set(self.masks[t])
        direction = self.probabilities(outputs)
        for action in range(len(direction)):
            direction[action] = (action == self.actions[t]) - direction[action]
        return direction


@compiled
class Gaussian:
    """Independent normals. The outputs are the means, then ln σ, where the range is −1 to 1."""

    def __init__(self, low: NDArray[Any], high: NDArray[Any], capacity: int) -> None:
        self.bounded = (low > -UNBOUNDED) & (high < UNBOUNDED) & (high > low)
        low, high = np.where(self.bounded, low, -1.0), np.where(self.bounded, high, 1.0)
        self.centre, self.half = (high + low) / 2.0, (high - low) / 2.0
        self.actions = np.zeros((capacity, len(low)))
        self.out = np.zeros(2 * len(low))

    def allow(self, mask: NDArray[np.bool_]) -> None:
        pass

    def deployed(self, outputs: Doubles, mode: bool) -> Doubles:
        raise ValueError("continuous actions have densities, not probabilities")

    def sigma(self, log_sigma: float) -> float:
        return math.exp(min(max(log_sigma, LOG_SIGMA_MIN), LOG_SIGMA_MAX))

    def draw(self, outputs: Doubles, rng: np.random.Generator, mode: bool = False) -> Any:
        d = len(self.centre)
        action = np.empty(d, np.float32)
        for j in range(d):
            unit = outputs[j]
            if not mode:
                unit += self.sigma(outputs[d + j]) * rng.standard_normal()
            action[j] = self.centre[j] + self.half[j] * unit
        return action

    def remember(self, t: int, action: Any) -> None:
        for j in range(len(self.centre)):
            self.actions[t, j] = (action[j] - self.centre[j]) / self.half[j]

    def gradient(self, outputs: Doubles, t: int, advantage: float) -> Doubles:
        """The natural gradient of ln π, which unlike the plain one stays finite as σ shrinks.

        An output that has left its useful range is not pushed further out.
        """
        d, direction = len(self.centre), self.out
        for j in range(d):
            mean, log_sigma = outputs[j], outputs[d + j]
            direction[j] = self.actions[t, j] - mean
            direction[d + j] = (min((direction[j] / self.sigma(log_sigma)) ** 2, 16.0) - 1) / 2
            if self.bounded[j] and abs(mean) > 1.5 and mean * direction[j] * advantage > 0:
                direction[j] = 0
            widens = direction[d + j] * advantage > 0
            if log_sigma >= LOG_SIGMA_MAX if widens else log_sigma <= LOG_SIGMA_MIN:
                direction[d + j] = 0
        return direction


Distribution = Softmax | Gaussian


def n_outputs(task: Task) -> int:
    shape = task.action_space.shape
    return 2 * shape[0] if shape else task.n_actions


def distribution_for(task: Task, capacity: int) -> Distribution:
    space: Any = task.action_space
    if space.shape:
        return Gaussian(space.low.astype(np.float64), space.high.astype(np.float64), capacity)
    return Softmax(task.n_actions, capacity)
