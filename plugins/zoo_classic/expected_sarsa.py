from typing import Any

from zoo import compiled
from zoo_classic.action_value_agent import ActionValueAgent


@compiled
class ExpectedSarsa(ActionValueAgent):
    """On-policy TD control, which bootstraps from the average over next actions.

    Q(s, a) ← Q(s, a) + α [r + γ Σ π(a' | s') Q(s', a') − Q(s, a)], where π is the behaviour policy.

    Sutton and Barto (2018), section 6.6.
    """

    def bootstrap(self, next_state: Any) -> float:
        policy = self.behaviour_policy(next_state)
        return policy.expected_value(self.action_values(next_state))

    def update(self, state: Any, action: int, reward: float, next_value: float) -> None:
        target = reward + self.gamma * next_value  # the bootstrap, or 0 at a terminal state
        value = self.q.value(state, action)
        td_error = target - value
        alpha = self.step_size(state, action)
        self.q.add(state, action, alpha * td_error)
        self.gauges.add(td_error, value)
