import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Task, compiled
from zoo.parts.exploration import greedy, uniform
from zoo.parts.tabular import TemporalDifference


@compiled
class DoubleQLearning(TemporalDifference):
    """Q-learning without maximisation bias: one table picks the action, another values it.

    A(s, a) ← A(s, a) + α [r + γ B(s', argmax A(s', ·)) − A(s, a)]

    A coin decides which table is A at each step, and the agent acts on their mean.
    Van Hasselt (2010); Sutton and Barto (2018), section 6.7.
    """

    learned = ("q.values", "other.values")

    def __init__(self, task: Task, rng: np.random.Generator, **parameters: Any) -> None:
        super().__init__(task, rng, **parameters)
        self.other = copy.deepcopy(self.q)
        self.tables = [self.q, self.other]
        self.turn = 0
        self.means = np.zeros(task.n_actions)

    def action_values(self, state: int) -> NDArray[np.float64]:
        for action in range(len(self.means)):
            self.means[action] = (
                self.q.values[state, action] + self.other.values[state, action]
            ) / 2
        return self.means

    def act(self, observation: int) -> int:
        self.turn = uniform(2, self.rng)
        return self.explore(observation)

    def bootstrap(self, state: int) -> float:
        best = greedy(self.tables[self.turn].values[state], self.rng)
        return float(self.tables[1 - self.turn].values[state, best])

    def update(self, state: int, action: int, target: float) -> None:
        self.tables[self.turn].move(state, action, target, self.progress, self.episode)
