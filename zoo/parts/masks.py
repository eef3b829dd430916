"""Action masks. An action that is not allowed has the value −∞, which exploration never picks."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.interface.decorators import FixedWidth, compiled


@compiled
class ActionMask:
    """What `Agent.allow` was last told. Until then, every action is allowed."""

    allowed: FixedWidth

    def __init__(self, n_actions: int) -> None:
        self.allowed = np.ones(n_actions, np.bool_)
        self.count, self.forbids_any = n_actions, False

    def set(self, allowed: NDArray[np.bool_]) -> None:
        self.count = 0
        for action in range(len(self.allowed)):
            self.allowed[action] = allowed[action]
            self.count += int(allowed[action])
        self.forbids_any = self.count < len(self.allowed)

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        """Mask `values` in place, and return them."""
        if self.forbids_any:
            for action in range(len(self.allowed)):
                if not self.allowed[action]:
                    values[action] = -np.inf
        return values

    def draw(self, rng: np.random.Generator) -> int:
        """An allowed action, uniformly."""
        chosen = int(rng.random() * self.count)
        if self.forbids_any:
            for action in range(len(self.allowed)):
                if action <= chosen and not self.allowed[action]:
                    chosen += 1
        return chosen


def split_mask(space: spaces.Space[Any], mask: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    """The mask of each part of a MultiDiscrete or MultiBinary action. A Discrete has one part."""
    if isinstance(space, spaces.MultiDiscrete):
        return np.split(mask, np.cumsum(space.nvec)[:-1])
    return list(mask.reshape(-1, 2)) if isinstance(space, spaces.MultiBinary) else [mask]


def draw_allowed(
    space: spaces.Space[Any], mask: NDArray[np.bool_], rng: np.random.Generator
) -> Any:
    """An allowed action of such a space, uniformly."""
    drawn = [rng.choice(np.flatnonzero(part)) for part in split_mask(space, mask)]
    action = np.reshape(drawn, space.shape or ()) + getattr(space, "start", 0)
    return action.astype(space.dtype) if space.shape else int(action)
