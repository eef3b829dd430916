from typing import Any

from zoo import compiled
from zoo_classic.action_value_agent import TemporalDifference


@compiled
class ExpectedSarsa(TemporalDifference):
    """On-policy TD control, which bootstraps from the average over next actions.

    Q(s, a) ← Q(s, a) + α [r + γ Σ π(a' | s') Q(s', a') − Q(s, a)], where π is the behaviour.

    Sutton and Barto (2018), section 6.6.
    """

    def bootstrap(self, observation: Any) -> float:
        return self.behaviour_value(observation)
