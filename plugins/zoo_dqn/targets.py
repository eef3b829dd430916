"""The values that deep Q-learning regresses towards."""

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
    """G + γⁿ Q⁻(s', a*), where a* is the best of the actions allowed in s'.

    If `bounded`, Q⁻ is clipped to the returns that the rewards seen so far can add up to. A network
    spreads a surprising reward over all states, and bootstrapping can then raise them without end.

    It is a part of its own so that it is compiled beside a PyTorch network too.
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

    def admit(self, slot: int, reward: float, terminated: bool, next_mask: ActionMask) -> None:
        # A return is a weighted mean of these: a last reward, and any other as if paid for ever.
        if reward != 0:
            extreme = reward if terminated else reward * self.horizon
            self.lowest, self.highest = min(self.lowest, extreme), max(self.highest, extreme)
        if self.masked:
            for action in range(self.n_actions):
                self.next_allowed[slot, action] = next_mask.allowed[action]

    def compute(self, batch: Batch, next_values: Floats, chooser: Floats) -> None:
        """Set `values`, from Q⁻(s', ·) and from the action values that pick a*."""
        for row in range(batch.size):
            best = greedy(self.allowed_after(batch.last_slots[row], chooser, row), self.rng)
            value = min(max(np.float64(next_values[row, best]), self.lowest), self.highest)
            self.values[row] = batch.returns[row] + batch.discounts[row] * value

    def recut(self, batch: Batch, values: Floats, strayed: NDArray[np.bool_]) -> None:
        """Mark the batch's steps whose actions are not greedy by `values`, and clear the others.

        An episode's first step is judged under the wrong mask, but no return reaches it.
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
