"""Computes the TD targets of deep Q-learning."""

import math

import numpy as np
from numpy.typing import NDArray

from zoo import Task, compiled
from zoo.parts.exploration import greedy, maximum
from zoo.parts.masks import ActionMask
from zoo.parts.nn.matrices import Floats
from zoo.parts.replay.buffer import Batch


@compiled
class Targets:
    """Computes G + γⁿ Q⁻(s', a*), where a* is the best of the actions allowed in s'.

    If `bounded`, Q⁻ is clipped to the returns that the rewards seen so far can add up to. Without
    that, a network can generalise a surprising reward to all states, and bootstrapping can then
    raise their values without end.

    This is a separate class so that it is compiled even when the network is in PyTorch.
    """

    def __init__(
        self,
        task: Task,
        capacity: int,
        batch_size: int,
        gamma: float,
        bounded: bool,
        rng: np.random.Generator,
    ) -> None:
        self.rng, self.n_actions, self.masked = rng, task.n_actions, task.masked
        self.next_allowed = np.ones((capacity if task.masked else 0, task.n_actions), np.bool_)
        self.mask = ActionMask(task.n_actions)
        self.choices = np.zeros(task.n_actions, np.float32)
        self.values = np.zeros(batch_size)
        self.horizon = 1 / (1 - gamma) if gamma < 1 else math.inf
        self.lowest, self.highest = (0.0, 0.0) if bounded else (-math.inf, math.inf)

    def record_step(
        self, slot: int, reward: float, terminated: bool, next_mask: ActionMask
    ) -> None:
        """Widen the bounds for a new step's reward, and store its next state's action mask."""
        # A return is a weighted mean of a terminal reward and of other rewards times the horizon,
        # so the extremes of those bound it.
        if reward != 0:
            extreme = reward if terminated else reward * self.horizon
            self.lowest, self.highest = min(self.lowest, extreme), max(self.highest, extreme)
        if self.masked:
            for action in range(self.n_actions):
                self.next_allowed[slot, action] = next_mask.allowed[action]

    def compute(self, batch: Batch, next_values: Floats, selection_values: Floats) -> None:
        """Set `values` to the targets. `next_values` is Q⁻(s', ·); `selection_values` picks a*."""
        for row in range(batch.size):
            best = greedy(
                self.allowed_after(batch.last_slots[row], selection_values, row), self.rng
            )
            value = min(max(np.float64(next_values[row, best]), self.lowest), self.highest)
            self.values[row] = batch.returns[row] + batch.discounts[row] * value

    def recut(self, batch: Batch, values: Floats, strayed: NDArray[np.bool_]) -> None:
        """Update `strayed`, for each step of the batch, to whether its action is now non-greedy.

        An episode's first step is judged under the wrong mask, but no earlier step's return reaches
        it.
        """
        for row in range(batch.size):
            slot = batch.slots[row]
            best = maximum(self.allowed_after(slot - 1, values, row))
            strayed[slot] = values[row, batch.actions[row]] < best

    def allowed_after(self, slot: int, values: Floats, row: int) -> Floats:
        """A row's action values, with −∞ for what was not allowed after the step in `slot`."""
        if not self.masked:
            return values[row, : self.n_actions]
        # On a copy: a last state may allow nothing, and its discount of 0 times −∞ is NaN.
        for action in range(self.n_actions):
            self.choices[action] = values[row, action]
        self.mask.set(self.next_allowed[slot])
        return self.mask.apply(self.choices)
