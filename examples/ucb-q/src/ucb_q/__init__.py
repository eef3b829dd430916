"""An example agent package. The agent is compiled, logs its TD error, and reuses `zoo.parts`."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

import zoo
from zoo.parts.exploration import greedy, greedy_probabilities, maximum
from zoo.parts.parameters import Gamma, PositiveShare

Alpha = Annotated[PositiveShare, Field(description="Step size.")]
Confidence = Annotated[float, Field(ge=0, description="c, the weight of the bonus.")]


@zoo.compiled
class UcbQ(zoo.Agent):
    """Q-learning that explores by upper confidence bounds.

    It takes the action that maximises Q(s, a) + c √(ln N(s) / N(s, a)), where N counts visits.
    """

    learned = ("q",)

    def __init__(self, task, rng, alpha: Alpha = 0.1, gamma: Gamma = 0.95, c: Confidence = 1.0):
        self.rng, self.alpha, self.gamma, self.c = rng, alpha, gamma, c
        self.q = np.zeros((task.n_observations, task.n_actions))
        self.visits = np.ones_like(self.q)
        self.bounds = np.zeros(task.n_actions)
        self.td_error = zoo.Gauge("td_error")

    def act(self, observation):
        log_visits = math.log(self.visits[observation].sum())
        for action in range(len(self.bounds)):
            bonus = math.sqrt(log_visits / self.visits[observation, action])
            self.bounds[action] = self.q[observation, action] + self.c * bonus
        return greedy(self.bounds, self.rng)

    def learn(self, step):
        at = step.observation, step.action
        future = 0.0 if step.terminated else maximum(self.q[step.next_observation])
        td_error = step.reward + self.gamma * future - self.q[at]
        self.q[at] += self.alpha * td_error
        self.visits[at] += 1
        self.td_error.add(abs(td_error))

    def probabilities(self, observation):
        return greedy_probabilities(self.q[observation])


@zoo.hookimpl
def zoo_agents():
    return {"ucb-q": UcbQ}
