"""Policies over one state's action values. Ties are shared equally, never given to the first.

An action whose value is −∞ is not allowed.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import sample
from zoo.interface.decorators import compiled

__all__ = [
    "epsilon_greedy_value",
    "greedy",
    "greedy_probabilities",
    "greedy_probability",
    "maximum",
    "sample",
    "softmax",
    "uniform",
]

Values = NDArray[np.floating[Any]]


@compiled
def uniform(n: int, rng: np.random.Generator) -> int:
    """An integer from 0 to n − 1."""
    return int(rng.random() * n)


@compiled
def maximum(values: Values) -> float:
    best = values[0]
    for action in range(1, len(values)):
        best = max(best, values[action])
    return float(best)


@compiled
def count(values: Values, wanted: float) -> int:
    total = 0
    for action in range(len(values)):
        total += values[action] == wanted
    return total


@compiled
def greedy(values: Values, rng: np.random.Generator) -> int:
    """An action with the highest value."""
    first, best, second_best = 0, values[0], -np.inf
    for action in range(1, len(values)):  # without branches, which the processor could not predict
        first = max(first, action * (values[action] > best))
        second_best = max(second_best, min(values[action], best))
        best = max(best, values[action])
    if second_best != best:
        return int(first)
    chosen, skip = 0, uniform(count(values, best), rng)
    for action in range(len(values)):
        skip -= values[action] == best
        chosen += skip >= 0
    return int(chosen)


@compiled
def greedy_probability(values: Values, action: int) -> float:
    """The probability that `greedy` takes this action."""
    best = maximum(values)
    return 1 / count(values, best) if values[action] == best else 0.0


@compiled
def epsilon_greedy_value(values: Values, epsilon: float) -> float:
    """The expected value of an action that is random with probability ε, and otherwise greedy."""
    total, allowed = 0.0, 0
    for action in range(len(values)):
        if values[action] != -np.inf:
            total += values[action]
            allowed += 1
    return (1 - epsilon) * maximum(values) + epsilon * total / allowed


@compiled
def greedy_probabilities(values: Values) -> NDArray[np.float64]:
    best = maximum(values)
    ties = count(values, best)
    probabilities = np.empty(len(values))
    for action in range(len(values)):
        probabilities[action] = (values[action] == best) / ties
    return probabilities


@compiled
def softmax(preferences: Values, out: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fill and return `out`, with probabilities proportional to exp(preference)."""
    highest = maximum(preferences)
    total = 0.0
    for action in range(len(out)):
        out[action] = math.exp(preferences[action] - highest)
        total += out[action]
    for action in range(len(out)):
        out[action] /= total
    return out
