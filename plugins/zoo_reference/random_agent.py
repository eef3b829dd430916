from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo import Agent, Form, Task, compiled
from zoo.parts.exploration import uniform
from zoo.parts.masks import ActionMask, draw_allowed


@compiled
class AnyVector:
    def __init__(self, space: spaces.Box) -> None:
        self.low, self.high = space.low.astype(np.float64), space.high.astype(np.float64)

    def set(self, mask: NDArray[np.bool_]) -> None:
        """Continuous actions have no mask."""

    def draw(self, rng: np.random.Generator) -> Any:
        action = np.empty(len(self.low), np.float32)
        for j in range(len(action)):
            action[j] = self.low[j] + (self.high[j] - self.low[j]) * rng.random()
        return action


class AnySample:
    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space
        self.mask: NDArray[np.bool_] | None = None

    def set(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask.copy()

    def draw(self, rng: np.random.Generator) -> Any:
        if self.mask is not None:
            return draw_allowed(self.space, self.mask, rng)
        self.space.seed(uniform(2**32, rng))
        return self.space.sample()


@compiled
class RandomAgent(Agent):
    """Acts uniformly at random and never learns."""

    observation_forms = action_forms = (Form.INDEX, Form.VECTOR, Form.RAW)
    learns, learns_offline = False, True

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.rng, space = rng, task.action_space
        self.mask = ActionMask(task.n_actions if isinstance(space, spaces.Discrete) else 0)
        self.actions: ActionMask | AnyVector | AnySample = AnySample(space)
        if isinstance(space, spaces.Discrete):
            self.actions = self.mask
        elif isinstance(space, spaces.Box) and space.dtype == np.float32 and space.is_bounded():
            self.actions = AnyVector(space)

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.actions.set(mask)

    def act(self, observation: Any) -> Any:
        return self.actions.draw(self.rng)

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        return self.actions.draw(rng)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return self.mask.allowed / self.mask.count
