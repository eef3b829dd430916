import numpy as np
from numpy.typing import NDArray

from zoo import Model, Planner, Task, compiled
from zoo.parts import parameters as p


@compiled
class ValueIteration(Planner):
    """Plans on the model by backing up the best action's value.

    V(s) ← max over a of Σ p(s', r | s, a) [r + γ V(s')]

    After k sweeps V is the best return with k steps left, so one sweep for each step of the episode
    limit gives the optimal plan. Sutton and Barto (2018), section 4.4.
    """

    def __init__(self, task: Task, rng: np.random.Generator, *, gamma: p.Gamma = 1.0) -> None:
        self.gamma = float(gamma)

    def plan(self, model: Model, actions: NDArray[np.int32]) -> None:
        values, later = np.zeros(model.n_states), np.zeros(model.n_states)
        for t in range(len(actions) - 1, -1, -1):
            for state in range(model.n_states):
                best, values[state] = model.best_action(state, later, self.gamma)
                # On a tie, act as with less time left, or the plan would idle while it can.
                hurried = actions[t + 1, state] if t + 1 < len(actions) else best
                tied = model.action_value(state, hurried, later, self.gamma) == values[state]
                actions[t, state] = hurried if tied else best
            values, later = later, values
