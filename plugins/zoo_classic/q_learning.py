from zoo import compiled
from zoo.parts.exploration import maximum
from zoo.parts.tabular import TemporalDifference


@compiled
class QLearning(TemporalDifference):
    """Off-policy TD control, which bootstraps from the best next action.

    Q(s, a) ← Q(s, a) + α [r + γ max Q(s', ·) − Q(s, a)]

    Watkins (1989); Sutton and Barto (2018), section 6.5. With `n_steps` above 1, the rewards of
    exploratory actions inside the window are not corrected for.
    """

    def bootstrap(self, state: int) -> float:
        return maximum(self.action_values(state))
