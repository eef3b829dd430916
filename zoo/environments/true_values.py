"""A prediction matchup's policies, and the exact values that estimates are measured against."""

import pkgutil
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.spaces import Adapter
from zoo.interface.errors import BadInput, summarise
from zoo.interface.model import Model
from zoo.records.spec import PolicyConfig, Prediction

Doubles = NDArray[np.float64]

RANDOM = "random"
OCCUPANCY_DISCOUNT = 0.999  # for weighing the states behind one observation, in any episode


@dataclass(frozen=True)
class Truth:
    """All by observation, in the index form."""

    policy: Doubles
    behaviour: Doubles
    scored: NDArray[np.int64]  # the observations that the policy can meet
    values: Doubles  # of those


def function_paths(prediction: Prediction) -> list[str]:
    policies = (prediction.policy, prediction.behaviour)
    return [policy for policy in policies if isinstance(policy, str) and policy != RANDOM]


def find_truth(prediction: Prediction, model: Model, index: Adapter) -> Truth:
    """Raises BadInput where the values do not exist or cannot be learned."""
    seen = np.array([index.convert(each) for each in model.observations])
    shape = (int(index.space.n), model.n_actions)  # type: ignore[attr-defined]
    policy = behaviour = table_of(prediction.policy, model, seen, shape)
    if prediction.behaviour is not None:
        behaviour = table_of(prediction.behaviour, model, seen, shape)
    states, values, occupancy = solve(model, policy[seen], prediction.gamma)
    scored, which = np.unique(seen[states], return_inverse=True)
    if ((policy[scored] > 0) & (behaviour[scored] == 0)).any():
        raise BadInput("'behaviour' never takes some action that 'policy' does. Use 'random'")
    weights = np.maximum(occupancy, 1e-200)
    means = np.bincount(which, weights * values) / np.bincount(which, weights)
    return Truth(policy, behaviour, scored, means)


def table_of(
    policy: PolicyConfig, model: Model, seen: NDArray[Any], shape: tuple[int, int]
) -> Doubles:
    table = np.full(shape, 1 / model.n_actions)
    if policy == RANDOM:
        return table
    if not isinstance(policy, str) and len(policy) != shape[0]:
        raise BadInput(f"a policy's list needs {shape[0]} entries, one for each observation")
    try:
        function = pkgutil.resolve_name(policy) if isinstance(policy, str) else None
    except Exception as error:
        fix = "Write 'random', a list, or module.function"
        raise BadInput(f"cannot import the policy '{policy}': {summarise(error)}. {fix}") from None
    for state in model.live_states():
        observation, row = model.observations[state], seen[state]
        choice = function(observation) if function else policy[row]
        if function and not all(np.array_equal(function(observation), choice) for _ in range(8)):
            raise BadInput(f"'{policy}' draws its action. Have it return the probabilities instead")
        if np.ndim(choice) == 0 and choice in range(model.n_actions):
            choice = np.arange(model.n_actions) == choice
        chances = np.asarray(choice, np.float64)
        if chances.shape != shape[1:] or chances.min() < 0 or not abs(chances.sum() - 1) < 1e-6:
            raise BadInput(
                f"at {observation!r} a policy gives {choice!r}, which is neither an action from 0 "
                f"to {model.n_actions - 1} nor a probability for each"
            )
        table[row] = chances / chances.sum()
    return table


def solve(model: Model, policy: Doubles, gamma: float) -> tuple[NDArray[Any], Doubles, Doubles]:
    """The states that a policy reaches, their values, and how much time it spends in each."""
    from scipy import sparse  # slow to import, and only prediction needs it
    from scipy.sparse.linalg import spsolve

    flow = policy[:, :, None] * model.probability
    goes_on = (flow > 0) & ~model.terminated
    edges = (np.nonzero(goes_on)[0], model.next_state[goes_on])
    moves = sparse.csr_array((flow[goes_on], edges), (model.n_states, model.n_states))

    def spread(graph: Any, sources: NDArray[np.bool_]) -> NDArray[np.bool_]:
        origins = np.flatnonzero(sources)
        distances = sparse.csgraph.dijkstra(graph, indices=origins, min_only=True, unweighted=True)
        return np.asarray(np.isfinite(distances))

    states = np.flatnonzero(spread(moves, model.start > 0))
    ends = np.asarray(((flow > 0) & model.terminated).any(axis=(1, 2)))
    if gamma == 1 and not (ends.any() and spread(moves.T, ends)[states].all()):
        raise BadInput("the policy can go on for ever, so its values need a 'gamma' below 1")
    moves, identity = moves[states][:, states], sparse.eye_array(len(states))
    rewards = (flow * model.reward).sum(axis=(1, 2))[states]
    values = spsolve(sparse.csc_array(identity - gamma * moves), rewards)
    inflow = sparse.csc_array(identity - OCCUPANCY_DISCOUNT * moves.T)
    return states, values, spsolve(inflow, model.start[states])
