"""Eligibility traces (Sutton and Barto, 2018, chapter 12)."""

import numpy as np

from zoo.interface.decorators import compiled
from zoo.parts.linear.function import LinearFunction

FADED = 1e-6  # of a fresh trace; fainter ones are dropped, so that a step touches few weights


@compiled
class Traces:
    """A trace for each weight of a linear function, and a list of those that are not 0."""

    def __init__(self, function: LinearFunction, replacing: bool, enabled: bool) -> None:
        self.function, self.replacing = function, replacing
        self.weights = function.weights.reshape(-1)
        size = len(self.weights) if enabled else 0
        self.traces, self.is_listed = np.zeros(size), np.zeros(size, np.bool_)
        self.listed, self.length = np.zeros(size, np.int64), 0

    def fade(self, factor: float) -> None:
        kept = 0
        for i in range(self.length):
            at = self.listed[i]
            self.traces[at] *= factor
            if abs(self.traces[at]) > FADED:
                self.listed[kept] = at
                kept += 1
            else:
                self.traces[at], self.is_listed[at] = 0.0, False
        self.length = kept

    def mark(self, column: int, weight: float) -> None:
        """Add `weight × φ` for the observation last shown.

        A replacing trace first loses the part that points along φ, which in a table resets it.
        """
        features, width = self.function.features, self.function.weights.shape[1]
        if self.replacing:
            along = 0.0
            for i in range(features.active()):
                along += self.traces[features.index(i) * width + column] * features.value(i)
            weight -= along / features.squared_norm()
        for i in range(features.active()):
            at = features.index(i) * width + column
            self.traces[at] += weight * features.value(i)
            if not self.is_listed[at]:
                self.listed[self.length], self.is_listed[at] = at, True
                self.length += 1

    def move(self, distance: float) -> None:
        distance /= self.function.features.squared_norm()
        for i in range(self.length):
            self.weights[self.listed[i]] += distance * self.traces[self.listed[i]]
