"""A policy on a grid, for the board to draw: each move's probability, and each cell's value."""

import numpy as np

from zoo.compiler import call, lower
from zoo.engine.evaluation.exact import Doubles, Planned, Stationary
from zoo.interface.decorators import compiled
from zoo.interface.model import Model
from zoo.records.result import Grid, PolicyMap, pack_map

MAX_CELLS = 625  # beyond which arrows are too small to read, and take much space in the store


def is_drawn(model: Model) -> bool:
    return model.cells is not None and model.n_states <= MAX_CELLS


def grid_of(model: Model) -> Grid | None:
    if model.cells is None or not is_drawn(model):
        return None
    return Grid(
        cells=model.cells,
        moves=[[int(down), int(right)] for down, right in model.moves],
        live=model.live_states().tolist(),
    )


@compiled
def evaluate(
    model: Model, policy: Stationary | Planned, horizon: int, values: Doubles, later: Doubles
) -> None:
    """Backward induction: the policy's expected return from each state at the first step."""
    for t in range(horizon - 1, -1, -1):
        for state in range(model.n_states):
            later[state] = values[state]
        for state in range(model.n_states):
            values[state] = 0.0
            for action in range(model.n_actions):
                probability = policy.probability(t, state, action)
                if probability > 0:
                    values[state] += probability * model.action_value(state, action, later, 1.0)


def map_of(model: Model, policy: Stationary | Planned, horizon: int) -> PolicyMap | None:
    if not is_drawn(model):
        return None
    values = np.zeros(model.n_states)
    call(evaluate, model, lower(policy), horizon, values, np.zeros(model.n_states))
    if isinstance(policy, Planned):
        return pack_map(np.eye(model.n_actions)[policy.actions[0]], values)
    return pack_map(policy.probabilities, values)
