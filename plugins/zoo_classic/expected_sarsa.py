from typing import Any

from zoo import compiled
from zoo.parts.action_values import TemporalDifference
from zoo.parts.exploration import epsilon_greedy_value


@compiled
class ExpectedSarsa(TemporalDifference):
    """On-policy TD control, which bootstraps from the average over next actions.

    Q(s, a) ← Q(s, a) + α [r + γ Σ π(a' | s') Q(s', a') − Q(s, a)], where π is ε-greedy.

    Sutton and Barto (2018), section 6.6.
    """

    def bootstrap(self, observation: Any) -> float:
        return epsilon_greedy_value(self.action_values(observation), self.exploration())
