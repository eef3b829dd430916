"""When deep Q-learning leaves its greedy policy, and for how long."""

import numpy as np

from zoo import compiled
from zoo.parts.masks import ActionMask
from zoo.parts.schedules import Rate, Schedule

GREEDY = -1


@compiled
class Explorer:
    """ε-greedy, in which a random action may be kept up (after εz-greedy, Dabney et al., 2021).

    It lasts k steps or more with probability 1/k, up to `longest`. Single random steps mostly undo
    each other, while a repeated one goes somewhere.
    """

    def __init__(self, epsilon: Schedule, longest: int, rng: np.random.Generator) -> None:
        self.epsilon, self.longest, self.rng = Rate(epsilon), longest, rng
        self.action = self.left = 0

    def next_action(self, mask: ActionMask, progress: float) -> int:
        """An action that the mask allows, or `GREEDY`."""
        if self.left and mask.allowed[self.action]:
            self.left -= 1
            return self.action
        self.stop()
        if self.rng.random() >= self.epsilon.at(progress):
            return GREEDY
        self.action = mask.draw(self.rng)
        if self.longest > 1:
            self.left = min(int(1 / (1 - self.rng.random())), self.longest) - 1
        return self.action

    def stop(self) -> None:
        self.left = 0
