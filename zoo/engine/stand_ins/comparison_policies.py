"""Policies that are planned on a model, and lead its check to the states where errors matter."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.model import Model

Guide = Callable[[int], int]  # from a state to an action

MAX_WORK = 200_000_000  # outcomes that planning may look at, in all
EPSILON = 0.02  # the share of a near-optimal policy's actions that are random


def expected_next(model: Model, values: NDArray[np.float64], at_end: float) -> NDArray[Any]:
    """The expectation of `values` in the next state, by state and action."""
    following = np.where(model.terminated, at_end, values[model.next_state])
    return np.asarray((model.probability * following).sum(axis=2))


def near_optimal(model: Model, horizon: int) -> Guide:
    """A policy from value iteration. A slight discount stops it from delaying a reward for ever."""
    rewards = np.where(model.allowed, (model.probability * model.reward).sum(axis=2), -np.inf)
    values, gamma = np.zeros(model.n_states), 1 - 0.1 / horizon
    for _ in range(min(horizon, MAX_WORK // model.probability.size + 1)):
        action_values = rewards + gamma * expected_next(model, values, 0.0)
        values, before = action_values.max(axis=1), values
        if np.allclose(values, before, rtol=1e-9, atol=0):
            break
    best, rng = action_values.argmax(axis=1), np.random.default_rng(0)
    steps = 0

    def choose(state: int) -> int:
        nonlocal steps
        steps += 1
        explores = steps > horizon and rng.random() < EPSILON  # but not in its first episode
        return int(rng.choice(np.flatnonzero(model.allowed[state])) if explores else best[state])

    return choose


def exploring(model: Model) -> Guide:
    """A policy that heads for the nearest untried action, to find rewards that the model lacks."""
    from scipy import sparse  # slow to import

    untried, rng = model.allowed.copy(), np.random.default_rng(0)
    moves = (model.probability > 0) & ~model.terminated & model.allowed[:, :, None]
    edges = (model.next_state[moves], np.nonzero(moves)[0])
    backwards = sparse.csr_array((np.ones(len(edges[0])), edges), (model.n_states,) * 2)
    plans_left = MAX_WORK // (100 * model.probability.size) + 1
    distance, costs = np.zeros(model.n_states), np.zeros(untried.shape)

    def choose(state: int) -> int:
        nonlocal plans_left, distance, costs
        if len(new := np.flatnonzero(untried[state])):
            untried[state, action := rng.choice(new)] = False
            return int(action)
        if distance[state] == 0 and plans_left and untried.any():
            plans_left -= 1
            goals = np.flatnonzero(untried.any(axis=1))
            found = sparse.csgraph.dijkstra(backwards, True, goals, unweighted=True, min_only=True)
            distance = np.minimum(found, model.n_states)
            costs = np.where(model.allowed, expected_next(model, distance, model.n_states), np.inf)
        if 0 < distance[state] < model.n_states:
            return int(costs[state].argmin())
        return int(rng.choice(np.flatnonzero(model.allowed[state])))

    return choose
