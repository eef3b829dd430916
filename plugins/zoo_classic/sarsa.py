from typing import Any

from zoo import compiled
from zoo_classic.action_value_agent import ActionValueAgent

NOT_CHOSEN = -1


@compiled
class Sarsa(ActionValueAgent):
    """On-policy TD control, which bootstraps from the action that it takes next.

    Q(s, a) ← Q(s, a) + α [r + γ Q(s', a') − Q(s, a)]

    Rummery and Niranjan (1994); Sutton and Barto (2018), sections 6.4 and 7.2. It converges to the
    optimal values only if ε decays.
    """

    # After each step, the base class calls `bootstrap`, unless the next state is terminal, and then
    # `update`. With `n_steps`, `next_value` is the return of the remaining steps instead.

    next_action = NOT_CHOSEN

    def bootstrap(self, next_state: Any) -> float:
        self.next_action = self.explore(next_state)  # ε-greedy
        return float(self.action_values(next_state)[self.next_action])

    def update(self, state: Any, action: int, reward: float, next_value: float) -> None:
        target = reward + self.gamma * next_value  # the bootstrap, or 0 at a terminal state
        value = self.q.value(state, action)
        td_error = target - value
        alpha = self.step_size(state, action)
        self.q.add(state, action, alpha * td_error)
        self.gauges.add(td_error, value)  # only for the plots

    def act(self, observation: Any) -> int:
        """The action that `bootstrap` chose, if it has chosen one."""
        action, self.next_action = self.next_action, NOT_CHOSEN
        return self.explore(observation) if action == NOT_CHOSEN else action

    def after_episode(self) -> None:
        self.next_action = NOT_CHOSEN


# A variant subclasses `Sarsa` and overrides `bootstrap` or `update`. `self.action_values(state)` is
# the NumPy array Q(state, ·). It is compiled if it has `@compiled` too, and then only its
# constructor can call `super()`. A new hyperparameter is an argument of that constructor:
#
#     def __init__(self, task, rng, *, sigma: float = 0.5, **parameters):
#         super().__init__(task, rng, **parameters)
#         self.sigma = sigma
