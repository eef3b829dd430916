import numpy as np
from numpy.typing import NDArray

from zoo import Model, Planner, Task, compiled
from zoo.parts import parameters as p

UNIFORM = -1  # in a plan: every action alike, which is where the search starts
TOLERANCE = 1e-13  # a relative gain this small is rounding, and chasing it might never end


@compiled
class PolicyIteration(Planner):
    """Plans on the model by evaluating a policy and making it greedy, until it is stable.

    Like `value-iteration`, it may act on the number of steps left, and so reaches the optimum
    within the episode limit. Howard (1960); Sutton and Barto (2018), section 4.3.
    """

    def __init__(self, task: Task, rng: np.random.Generator, *, gamma: p.Gamma = 1.0) -> None:
        self.gamma = float(gamma)

    def plan(self, model: Model, actions: NDArray[np.int32]) -> None:
        actions.fill(UNIFORM)
        while self.improve(model, actions):
            pass

    def improve(self, model: Model, actions: NDArray[np.int32]) -> bool:
        """Evaluate the plan backwards in time, making it greedy on its old values on the way."""
        values, later = np.zeros(model.n_states), np.zeros(model.n_states)
        changed = False
        for t in range(len(actions) - 1, -1, -1):
            for state in range(model.n_states):
                values[state] = self.value(model, state, actions[t, state], later)
                best, value = model.best_action(state, later, self.gamma)
                if actions[t, state] == UNIFORM or value - values[state] > TOLERANCE * abs(value):
                    actions[t, state], changed = best, True
            values, later = later, values
        return changed

    def value(self, model: Model, state: int, action: int, later: NDArray[np.float64]) -> float:
        if action != UNIFORM:
            return model.action_value(state, action, later, self.gamma)
        total = 0.0
        for each in range(model.n_actions):
            total += model.action_value(state, each, later, self.gamma)
        return float(total / model.n_actions)
