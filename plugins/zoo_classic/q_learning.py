from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo import Task, compiled
from zoo.parts.exploration import maximum
from zoo.parts.linear.parameters import Correction
from zoo.parts.schedules import Schedule
from zoo_classic.action_value_agent import ActionValueAgent


@compiled
class QLearning(ActionValueAgent):
    """Off-policy TD control, which bootstraps from the best next action.

    Q(s, a) ← Q(s, a) + α [r + γ max Q(s', ·) − Q(s, a)]

    Watkins (1989); Sutton and Barto (2018), section 6.5.
    """

    learns_offline = True

    def bootstrap(self, next_state: Any) -> float:
        return maximum(self.action_values(next_state))

    def update(self, state: Any, action: int, reward: float, next_value: float) -> None:
        target = reward + self.gamma * next_value  # the bootstrap, or 0 at a terminal state
        value = self.q.value(state, action)
        td_error = target - value
        alpha = self.step_size(state, action)
        self.q.add(state, action, alpha * td_error)
        self.gauges.add(td_error, value)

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

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            return defaults
        # Exploration adds no noise to this target, so it bears larger steps than SARSA's. They
        # gain much on a short budget, and cost a little on a long one.
        return defaults | {"alpha": Schedule(start=1.0)}
