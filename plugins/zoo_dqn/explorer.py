"""When deep Q-learning leaves its greedy policy, for which action, and for how long."""

import numpy as np

from zoo import Task, compiled
from zoo.parts.masks import ActionMask

GREEDY = -1


@compiled
class Explorer:
    """ε-greedy, in which a random action may be kept up (after εz-greedy, Dabney et al., 2021).

    It lasts k steps or more with probability 1/k, up to `longest`. Single random steps mostly undo
    each other, while a repeated one goes somewhere.

    With `untried_first`, it is drawn from those not yet taken in its state, if there are any. A
    network takes an action that is bad in most states to be bad in all, and never tries it itself.
    """

    def __init__(
        self, task: Task, longest: int, untried_first: bool, rng: np.random.Generator
    ) -> None:
        self.longest, self.rng = longest, rng
        self.action = self.left = 0
        self.untried_first, self.untried = untried_first, ActionMask(task.n_actions)
        states = task.n_observations if untried_first else 0
        self.tried = np.zeros((states, task.n_actions), np.bool_)

    def next_action(self, state: int, mask: ActionMask, epsilon: float) -> int:
        """An action that the mask allows, or `GREEDY`."""
        if self.left and mask.allowed[self.action]:
            self.left -= 1
            return self.action
        self.stop()
        if self.rng.random() >= epsilon:
            return GREEDY
        self.action = self.draw(state, mask)
        if self.longest > 1:
            self.left = min(int(1 / (1 - self.rng.random())), self.longest) - 1
        return self.action

    def draw(self, state: int, mask: ActionMask) -> int:
        if self.untried_first:
            self.untried.set(mask.allowed & ~self.tried[state])
            if self.untried.count:
                return self.untried.draw(self.rng)
        return mask.draw(self.rng)

    def note(self, state: int, action: int) -> None:
        if self.untried_first:
            self.tried[state, action] = True

    def stop(self) -> None:
        self.left = 0
