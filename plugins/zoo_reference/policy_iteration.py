import numpy as np
from numpy.typing import NDArray

from zoo import Model, Planner, Task, compiled
from zoo.parts import parameters as p

UNIFORM = -1  # in a plan: every action alike, which is where the search starts
TOLERANCE = 1e-13  # a relative gain this small is rounding, and chasing it might never end
STRETCH = 4  # steps; a stretch is stable after at most one round more than it has steps


@compiled
class PolicyIteration(Planner):
    """Plans on the model by evaluating a policy and making it greedy, until it is stable.

    Like `value-iteration`, it may act on the number of steps left, and so reaches the optimum
    within the episode limit. The best plan for the last steps does not depend on earlier ones, so
    it settles the episode a stretch at a time from the end, starting each from the policy that
    follows it. Howard (1960); Sutton and Barto (2018), section 4.3.
    """

    def __init__(self, task: Task, rng: np.random.Generator, *, gamma: p.Gamma = 1.0) -> None:
        self.gamma = float(gamma)

    def plan(self, model: Model, actions: NDArray[np.int32]) -> None:
        horizon, ahead = len(actions), np.zeros(model.n_states)
        for end in range(horizon, 0, -STRETCH):
            stretch = actions[max(end - STRETCH, 0) : end]
            for t in range(len(stretch)):
                for state in range(model.n_states):
                    stretch[t, state] = UNIFORM if end == horizon else actions[end, state]
            changed, values = True, ahead
            while changed:
                changed, values = self.improve(model, stretch, ahead)
            ahead = values

    def improve(
        self, model: Model, actions: NDArray[np.int32], ahead: NDArray[np.float64]
    ) -> tuple[bool, NDArray[np.float64]]:
        """Evaluate a plan backwards in time, making it greedy on its old values on the way.

        `ahead` are the values after its last step. Returns whether it changed, and its old values.
        """
        values, later = np.zeros(model.n_states), ahead.copy()
        changed = False
        for t in range(len(actions) - 1, -1, -1):
            for state in range(model.n_states):
                values[state] = self.value(model, state, actions[t, state], later)
                best, value = model.best_action(state, later, self.gamma)
                if actions[t, state] == UNIFORM or value - values[state] > TOLERANCE * abs(value):
                    actions[t, state], changed = best, True
            values, later = later, values
        return changed, later

    def value(self, model: Model, state: int, action: int, later: NDArray[np.float64]) -> float:
        if action != UNIFORM:
            return model.action_value(state, action, later, self.gamma)
        total = 0.0
        for each in range(model.n_actions):
            total += model.action_value(state, each, later, self.gamma)
        return float(total / model.n_actions)
