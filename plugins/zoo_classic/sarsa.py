from typing import Any

from zoo import compiled
from zoo_classic.action_value_agent import TemporalDifference

UNCHOSEN = -1


@compiled
class Sarsa(TemporalDifference):
    """On-policy TD control, which bootstraps from the action that it takes next.

    Q(s, a) ← Q(s, a) + α [r + γ Q(s', a') − Q(s, a)]

    Rummery and Niranjan (1994); Sutton and Barto (2018), sections 6.4 and 7.2. It converges to the
    optimal values only if ε decays.
    """

    next_action = UNCHOSEN

    def bootstrap(self, observation: Any) -> float:
        self.next_action = self.explore(observation)
        if self.has_own_explore:  # which has not noted its action's value
            return float(self.action_values(observation)[self.next_action])
        return self.chosen_value

    def act(self, observation: Any) -> int:
        action, self.next_action = self.next_action, UNCHOSEN
        return self.explore(observation) if action == UNCHOSEN else action

    def end_episode(self) -> None:
        self.next_action = UNCHOSEN
