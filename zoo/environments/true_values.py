"""Computes the exact values of a prediction matchup's policy, to measure estimates against."""

import pkgutil
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.space_conversion import Adapter
from zoo.interface.errors import BadInput, summarise
from zoo.interface.model import Model
from zoo.records.spec import PolicyConfig, Prediction

Doubles = NDArray[np.float64]

RANDOM = "random"
# States that share an observation are weighted by the time spent in each. This discount keeps that
# time finite in episodes that never end.
OCCUPANCY_DISCOUNT = 0.999


@dataclass(frozen=True)
class TrueValues:
    """The target and behaviour policies, by observation index and action, and the true values."""

    policy: Doubles
    behaviour: Doubles
    scored: NDArray[np.int64]  # the observations that the policy can reach
    values: Doubles  # one for each of `scored`


def function_paths(prediction: Prediction) -> list[str]:
    """The dotted paths of the policies that are given as functions."""
    policies = (prediction.policy, prediction.behaviour)
    return [policy for policy in policies if isinstance(policy, str) and policy != RANDOM]


def find_true_values(prediction: Prediction, model: Model, index: Adapter) -> TrueValues:
    """Solve the model for the policy. Raises BadInput if its values cannot be found or learned."""
    observation_of = np.array([index.convert(each) for each in model.observations])
    shape = (int(index.space.n), model.n_actions)  # type: ignore[attr-defined]
    policy = behaviour = policy_table(prediction.policy, model, observation_of, shape)
    if prediction.behaviour is not None:
        behaviour = policy_table(prediction.behaviour, model, observation_of, shape)
    states, values, occupancy = solve(model, policy[observation_of], prediction.gamma)
    scored, which = np.unique(observation_of[states], return_inverse=True)
    if ((policy[scored] > 0) & (behaviour[scored] == 0)).any():
        raise BadInput("'behaviour' never takes some action that 'policy' does. Use 'random'")
    weights = np.maximum(occupancy, 1e-200)
    means = np.bincount(which, weights * values) / np.bincount(which, weights)
    return TrueValues(policy, behaviour, scored, means)


def policy_table(
    policy: PolicyConfig, model: Model, observation_of: NDArray[Any], shape: tuple[int, int]
) -> Doubles:
    """Turn a policy from a matchup file into probabilities, by observation index and action."""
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
        observation, row = model.observations[state], observation_of[state]
        choice = function(observation) if function else policy[row]
        if function and not all(np.array_equal(function(observation), choice) for _ in range(8)):
            raise BadInput(f"'{policy}' draws its action. Have it return the probabilities instead")
        if np.ndim(choice) == 0 and choice in range(model.n_actions):
            choice = np.arange(model.n_actions) == choice
        probabilities = np.asarray(choice, np.float64)
        if (
            probabilities.shape != shape[1:]
            or probabilities.min() < 0
            or not abs(probabilities.sum() - 1) < 1e-6
        ):
            raise BadInput(
                f"at {observation!r} a policy gives {choice!r}, which is neither an action from 0 "
                f"to {model.n_actions - 1} nor a probability for each"
            )
        table[row] = probabilities / probabilities.sum()
    return table


def solve(model: Model, policy: Doubles, gamma: float) -> tuple[NDArray[Any], Doubles, Doubles]:
    """Return the states that a policy reaches, their values, and the time it spends in each."""
    from scipy import sparse  # slow to import, and only prediction needs it
    from scipy.sparse.linalg import spsolve

    # The probability of each action and outcome together, by state.
    flow = policy[:, :, None] * model.probability
    continues = (flow > 0) & ~model.terminated
    edges = (np.nonzero(continues)[0], model.next_state[continues])
    transitions = sparse.csr_array((flow[continues], edges), (model.n_states, model.n_states))

    def reachable(graph: Any, sources: NDArray[np.bool_]) -> NDArray[np.bool_]:
        origins = np.flatnonzero(sources)
        distances = sparse.csgraph.dijkstra(graph, indices=origins, min_only=True, unweighted=True)
        return np.asarray(np.isfinite(distances))

    states = np.flatnonzero(reachable(transitions, model.start > 0))
    ends = np.asarray(((flow > 0) & model.terminated).any(axis=(1, 2)))
    if gamma == 1 and not (ends.any() and reachable(transitions.T, ends)[states].all()):
        raise BadInput("the policy can go on for ever, so its values need a 'gamma' below 1")
    transitions, identity = transitions[states][:, states], sparse.eye_array(len(states))
    rewards = (flow * model.reward).sum(axis=(1, 2))[states]
    values = spsolve(sparse.csc_array(identity - gamma * transitions), rewards)
    inflow = sparse.csc_array(identity - OCCUPANCY_DISCOUNT * transitions.T)
    return states, values, spsolve(inflow, model.start[states])
