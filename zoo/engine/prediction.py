"""Prediction: the host follows a given policy, and a predictor learns from its steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.true_values import TrueValues
from zoo.interface.agent import Agent, Predictor, Transition, sample
from zoo.interface.decorators import compiled


@compiled
class PolicyFollower(Agent):
    """Acts by the behaviour policy. It sees indices; the predictor gets `observations[index]`."""

    def __init__(
        self, predictor: Predictor, truth: TrueValues, observations: Any, rng: np.random.Generator
    ) -> None:
        self.predictor, self.observations, self.rng = predictor, observations, rng
        self.policy, self.behaviour = truth.policy, truth.behaviour
        self.scored, self.values = truth.scored, truth.values

    def act(self, observation: int) -> int:
        return sample(self.behaviour[observation], self.rng)

    def learn(self, step: Transition) -> None:
        at = (step.observation, step.action)
        self.predictor.learn(
            Transition(
                self.observations[step.observation],
                step.action,
                step.reward,
                self.observations[step.next_observation],
                step.terminated,
                step.truncated,
                step.progress,
                self.policy[at] / self.behaviour[at],
            )
        )

    def error(self) -> float:
        """The root mean square error of the estimates, with equal weight on every observation."""
        total = 0.0
        for i in range(len(self.scored)):
            error = self.predictor.value(self.observations[self.scored[i]]) - self.values[i]
            total += error * error
        return math.sqrt(total / len(self.scored))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.predictor.arrays()
