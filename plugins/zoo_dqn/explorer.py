"""Decides when deep Q-learning explores, with which action, and for how many steps."""

import numpy as np

from zoo import Task, compiled
from zoo.parts.masks import ActionMask

GREEDY = -1


@compiled
class Explorer:
    """ε-greedy exploration that may repeat a random action (εz-greedy, Dabney et al., 2021).

    A random action lasts k steps or more with probability 1/k, up to `max_repeats`. Single random
    steps mostly undo each other, whereas a repeated action travels.

    With `untried_first`, the action is drawn from those not yet taken in the state, if any.
    Otherwise a network assumes that an action that is bad in most states is bad in all, and never
    tries it.
    """

    def __init__(
        self, task: Task, max_repeats: int, untried_first: bool, rng: np.random.Generator
    ) -> None:
        self.max_repeats, self.rng = max_repeats, rng
        self.action = self.repeats_left = 0
        self.untried_first, self.untried = untried_first, ActionMask(task.n_actions)
        states = task.n_observations if untried_first else 0
        self.tried = np.zeros((states, task.n_actions), np.bool_)

    def next_action(self, state: int, mask: ActionMask, epsilon: float) -> int:
        """Return an exploratory action that the mask allows, or `GREEDY` for no exploration."""
        if self.repeats_left and mask.allowed[self.action]:
            self.repeats_left -= 1
            return self.action
        self.stop()
        if self.rng.random() >= epsilon:
            return GREEDY
        self.action = self.draw(state, mask)
        if self.max_repeats > 1:
            self.repeats_left = min(int(1 / (1 - self.rng.random())), self.max_repeats) - 1
        return self.action

    def draw(self, state: int, mask: ActionMask) -> int:
        if self.untried_first:
            self.untried.set(mask.allowed & ~self.tried[state])
            if self.untried.count:
                return self.untried.draw(self.rng)
        return mask.draw(self.rng)

    def mark_tried(self, state: int, action: int) -> None:
        if self.untried_first:
            self.tried[state, action] = True

    def stop(self) -> None:
        """Stop repeating the current action."""
        self.repeats_left = 0
