from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Task, compiled
from zoo.parts.exploration import greedy, uniform
from zoo.parts.schedules import Schedule
from zoo_classic.action_value_agent import GreedyTarget


@compiled
class DoubleQLearning(GreedyTarget):
    """Q-learning without maximisation bias: one estimate picks the action, another values it.

    A(s, a) ← A(s, a) + α [r + γ B(s', argmax A(s', ·)) − A(s, a)]

    A coin decides which estimate is A at each step or, if updates span several, for each episode.
    The agent acts on their mean. Van Hasselt (2010); Sutton and Barto (2018), section 6.7.
    """

    estimates = 2  # side by side: the outputs of `q` are the first's, then the second's
    turn = 0

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            return defaults | {"trace_decay": 0.0}  # or the estimates take turns only by episode
        # Large steps pull the two estimates apart, and each needs its own tries of every action.
        return defaults | {"alpha": Schedule(start=0.5), "epsilon": Schedule(end=0.3)}

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        both = self.q.outputs(observation)
        n = len(both) // 2
        for action in range(n):
            both[action] = (both[action] + both[n + action]) / 2
        return self.mask.apply(both[:n])

    def column(self, action: int) -> int:
        if not self.learner.multi_step:
            self.turn = uniform(2, self.rng)
        return self.turn * len(self.mask.allowed) + action

    def end_episode(self) -> None:
        self.turn = uniform(2, self.rng)

    def bootstrap(self, observation: Any) -> float:
        both = self.q.outputs(observation)
        n = len(both) // 2
        picking, valuing = (both[n:], both[:n]) if self.turn else (both[:n], both[n:])
        return float(valuing[greedy(self.mask.apply(picking), self.rng)])
