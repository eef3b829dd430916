from collections.abc import Mapping
from typing import Any

from zoo import Task, compiled
from zoo.parts.exploration import maximum
from zoo.parts.schedules import Schedule
from zoo_classic.action_value_agent import GreedyTarget


@compiled
class QLearning(GreedyTarget):
    """Off-policy TD control, which bootstraps from the best next action.

    Q(s, a) ← Q(s, a) + α [r + γ max Q(s', ·) − Q(s, a)]

    Watkins (1989); Sutton and Barto (2018), section 6.5.
    """

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            return defaults
        # A one-step target ignores exploring, so it bears larger steps than SARSA's. They gain much
        # on a short budget, and cost a little on a long one.
        return defaults | {"alpha": Schedule(start=1.0)}

    def bootstrap(self, observation: Any) -> float:
        return maximum(self.action_values(observation))
