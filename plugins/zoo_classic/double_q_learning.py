from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Task, compiled
from zoo.parts.exploration import greedy, uniform
from zoo.parts.linear.parameters import Correction
from zoo.parts.schedules import Schedule
from zoo_classic.action_value_agent import ActionValueAgent


@compiled
class DoubleQLearning(ActionValueAgent):
    """Q-learning without maximisation bias: one estimate picks the action, another values it.

    A(s, a) ← A(s, a) + α [r + γ B(s', argmax A(s', ·)) − A(s, a)]

    A coin decides which estimate is A at each step or, with n-step returns or traces, for each
    episode. The agent acts on their mean. Van Hasselt (2010); Sutton and Barto (2018), section 6.7.
    """

    learns_offline = True
    n_estimates = 2  # the outputs of `q` are the first estimate's values, then the second's

    def bootstrap(self, next_state: Any) -> float:
        both, n = self.q.values(next_state), self.n_actions
        q_a, q_b = (both[n:], both[:n]) if self.coin else (both[:n], both[n:])
        return float(q_b[greedy(self.mask.apply(q_a), self.rng)])

    def update(self, state: Any, action: int, reward: float, next_value: float) -> None:
        action_in_a = self.coin * self.n_actions + action
        target = reward + self.gamma * next_value  # the bootstrap, or 0 at a terminal state
        value = self.q.value(state, action_in_a)
        td_error = target - value
        alpha = self.step_size(state, action_in_a)
        self.q.add(state, action_in_a, alpha * td_error)
        self.gauges.add(td_error, value)

    def before_update(self) -> None:
        if not self.is_multi_step():
            self.coin = uniform(2, self.rng)

    def after_episode(self) -> None:
        self.coin = uniform(2, self.rng)

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        both, n = self.q.values(observation), self.n_actions
        for action in range(n):
            both[action] = (both[action] + both[n + action]) / 2
        return self.mask.apply(both[:n])

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        correction: Correction = "tree-backup",
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, **parameters)
        self.use_correction(correction)
        self.n_actions, self.coin = task.n_actions, 0

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            return defaults | {"trace_decay": 0.0}  # with traces, the coin is tossed too seldom
        # Large steps pull the two estimates apart, and each needs its own tries of every action.
        return defaults | {"alpha": Schedule(start=0.5), "epsilon": Schedule(end=0.3)}
