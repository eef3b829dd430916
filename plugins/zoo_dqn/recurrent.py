"""The version of `dqn` for a recurrent network, whose policy has memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Task, Transition
from zoo.parts.exploration import greedy
from zoo.parts.nn.matrices import Floats
from zoo.parts.replay.sequences import Window
from zoo_dqn.dqn import DQN


class RecurrentDQN(DQN):
    """A DQN that acts on the episode's latest observations.

    Training and scoring each keep their own window of observations.
    """

    def __init__(self, task: Task, rng: np.random.Generator, **params: Any) -> None:
        super().__init__(task, rng, **params)
        self.training_memory = Window(self.inputs, self.network.input_rows(1))
        self.deployed_memory = Window(self.inputs, self.network.input_rows(1))

    def act(self, observation: Any) -> int:
        self.training_memory.push(observation)
        return super().act(observation)

    def learn(self, step: Transition) -> None:
        if step.terminated or step.truncated:
            self.training_memory.clear()
        super().learn(step)

    def action_values(self, observation: Any) -> Floats:
        return self.allowed_values(self.training_memory.rows)

    def decide(self, observation: Any, rng: np.random.Generator) -> int:
        self.deployed_memory.push(observation)
        return greedy(self.allowed_values(self.deployed_memory.rows), rng)

    def reset_memory(self) -> None:
        self.deployed_memory.clear()

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        raise NotImplementedError("a recurrent policy depends on more than one observation")


def with_memory(cls: type) -> type:
    """The recurrent version of `DQN`, or of a variant that subclasses it."""
    return cls if issubclass(cls, RecurrentDQN) else type(cls.__name__, (RecurrentDQN, cls), {})
