"""Eligibility traces (Sutton and Barto, 2018, chapter 12)."""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.parts.linear.features import Encoder

NEGLIGIBLE = 1e-6  # smaller traces are dropped, so that an update touches few weights


@compiled
class Traces:
    """A trace z for each weight of a linear function, and a list of those that are not 0."""

    def __init__(self, weights: NDArray[np.float64], gamma_lambda: float, kind: str) -> None:
        self.weights, self.n_outputs = weights.reshape(-1), weights.shape[1]
        self.gamma_lambda, self.replacing = float(gamma_lambda), kind == "replacing"
        self.increment = 1.0  # off-policy prediction sets it to each step's importance ratio
        self.traces, self.is_listed = np.zeros(weights.size), np.zeros(weights.size, np.bool_)
        self.listed, self.length = np.zeros(weights.size, np.int64), 0

    def decay(self, weight: float) -> None:
        """z ← γ λ `weight` z. The weight is 1 on-policy, and 0 clears the traces."""
        factor, kept = self.gamma_lambda * weight, 0
        for i in range(self.length):
            at = self.listed[i]
            self.traces[at] *= factor
            if abs(self.traces[at]) > NEGLIGIBLE:
                self.listed[kept] = at
                kept += 1
            else:
                self.traces[at], self.is_listed[at] = 0.0, False
        self.length = kept

    def visit(self, features: Encoder, output: int) -> None:
        """z ← z + `increment` φ, for the observation that `features` last encoded.

        A replacing trace first loses the part that points along φ, which in a table resets it.
        """
        increment = self.increment
        if self.replacing:
            along = 0.0
            for i in range(features.active()):
                at = features.index(i) * self.n_outputs + output
                along += self.traces[at] * features.value(i)
            increment -= along / features.squared_norm()
        for i in range(features.active()):
            at = features.index(i) * self.n_outputs + output
            self.traces[at] += increment * features.value(i)
            if not self.is_listed[at]:
                self.listed[self.length], self.is_listed[at] = at, True
                self.length += 1

    def update_weights(self, step: float) -> None:
        """w ← w + `step` z."""
        for i in range(self.length):
            self.weights[self.listed[i]] += step * self.traces[self.listed[i]]
