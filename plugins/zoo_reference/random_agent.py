from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo import Agent, Form, Task, compiled
from zoo.parts.exploration import uniform


@compiled
class AnyIndex:
    def __init__(self, n: int) -> None:
        self.n = n

    def draw(self, rng: np.random.Generator) -> Any:
        return uniform(self.n, rng)


class AnySample:
    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space

    def draw(self, rng: np.random.Generator) -> Any:
        self.space.seed(uniform(2**32, rng))
        return self.space.sample()


@compiled
class RandomAgent(Agent):
    """Acts uniformly at random and never learns."""

    observation_forms = (Form.VECTOR, Form.INDEX, Form.RAW)
    action_forms = (Form.INDEX, Form.RAW)

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.rng = rng
        finite = isinstance(task.action_space, spaces.Discrete)
        self.n_actions = task.n_actions if finite else 0
        self.actions = AnyIndex(self.n_actions) if finite else AnySample(task.action_space)

    def act(self, observation: Any) -> Any:
        return self.actions.draw(self.rng)

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        return self.actions.draw(rng)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return np.full(self.n_actions, 1 / self.n_actions)
