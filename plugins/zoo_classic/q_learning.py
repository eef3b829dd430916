from typing import Any

from zoo import compiled
from zoo.parts.action_values import GreedyTarget
from zoo.parts.exploration import maximum


@compiled
class QLearning(GreedyTarget):
    """Off-policy TD control, which bootstraps from the best next action.

    Q(s, a) ← Q(s, a) + α [r + γ max Q(s', ·) − Q(s, a)]

    Watkins (1989); Sutton and Barto (2018), section 6.5.
    """

    def bootstrap(self, observation: Any) -> float:
        return maximum(self.action_values(observation))
