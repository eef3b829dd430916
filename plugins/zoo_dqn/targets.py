"""The values that deep Q-learning regresses towards."""

import numpy as np

from zoo import Task, compiled
from zoo.parts.exploration import greedy
from zoo.parts.masks import ActionMask
from zoo.parts.matrices import Floats
from zoo.parts.replay import Batch


@compiled
class Targets:
    """G + γⁿ Q⁻(s', a*), where a* is the best of the actions allowed in s'.

    It is a part of its own so that it is compiled beside a PyTorch network too.
    """

    def __init__(
        self, task: Task, capacity: int, batch_size: int, rng: np.random.Generator
    ) -> None:
        self.rng, self.n_actions, self.masked = rng, task.n_actions, task.masked
        self.next_allowed = np.ones((capacity if task.masked else 0, task.n_actions), np.bool_)
        self.mask = ActionMask(task.n_actions)
        self.choices = np.zeros(task.n_actions, np.float32)
        self.values = np.zeros(batch_size)

    def admit(self, slot: int, next_mask: ActionMask) -> None:
        if self.masked:
            for action in range(self.n_actions):
                self.next_allowed[slot, action] = next_mask.allowed[action]

    def compute(self, batch: Batch, next_values: Floats, chooser: Floats) -> None:
        """Set `values`, from Q⁻(s', ·) and from the action values that pick a*."""
        for row in range(batch.size):
            best = self.best_action(chooser[row, : self.n_actions], batch.last_slots[row])
            self.values[row] = batch.returns[row] + batch.discounts[row] * next_values[row, best]

    def best_action(self, values: Floats, slot: int) -> int:
        if self.masked:
            # On a copy: a last state may allow nothing, and its discount of 0 times −∞ is NaN.
            for action in range(self.n_actions):
                self.choices[action] = values[action]
            self.mask.set(self.next_allowed[slot])
            values = self.mask.apply(self.choices)
        return greedy(values, self.rng)
