"""The policy b(· | s) that a value method follows while it trains, at one state.

Each method takes that state's action values, in which a masked action has the value −∞.
"""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.interface.gauges import Gauge
from zoo.parts.exploration import epsilon_greedy_value, greedy, greedy_probability, sample
from zoo.parts.masks import ActionMask

Doubles = NDArray[np.float64]


@compiled
class EpsilonGreedy:
    """A random allowed action with probability `epsilon`, and otherwise a greedy one."""

    def __init__(self, mask: ActionMask, rng: np.random.Generator) -> None:
        self.mask, self.rng = mask, rng
        self.epsilon, self.gauge = 0.0, Gauge("epsilon")

    def draw(self, values: Doubles) -> int:
        self.gauge.add(self.epsilon)
        if self.rng.random() < self.epsilon:
            return self.mask.draw(self.rng)
        return greedy(values, self.rng)

    def probability(self, values: Doubles, action: int) -> float:
        """Of an allowed action."""
        if_greedy = greedy_probability(values, action)
        return (1 - self.epsilon) * if_greedy + self.epsilon / self.mask.count

    def expected_value(self, values: Doubles) -> float:
        return epsilon_greedy_value(values, self.epsilon)


@compiled
class Categorical:
    """Any distribution over the actions, given as a probability for each."""

    def __init__(self, n_actions: int, rng: np.random.Generator) -> None:
        self.probabilities, self.rng = np.ones(n_actions), rng

    def set(self, probabilities: Doubles) -> None:
        total = 0.0
        for action in range(len(probabilities)):
            total += probabilities[action] if probabilities[action] >= 0 else np.nan
        if not (len(probabilities) == len(self.probabilities) and abs(total - 1) < 1e-4):
            raise ValueError("`behaviour` must give a probability for each action, adding up to 1")
        for action in range(len(probabilities)):
            self.probabilities[action] = probabilities[action]

    def draw(self, values: Doubles) -> int:
        return sample(self.probabilities, self.rng)

    def probability(self, values: Doubles, action: int) -> float:
        return float(self.probabilities[action])

    def expected_value(self, values: Doubles) -> float:
        total = 0.0
        for action in range(len(values)):
            if self.probabilities[action] > 0:  # a masked action would add 0 × −∞
                total += self.probabilities[action] * values[action]
        return total


BehaviourPolicy = EpsilonGreedy | Categorical
