"""Adam (Kingma and Ba, 2015) after clipping by global norm, as PyTorch computes both."""

import math
from collections.abc import Sequence

import numpy as np

from zoo.interface.decorators import compiled, not_inlined
from zoo.parts.nn.matrices import ZERO, Floats, aligned_zeros, matrix
from zoo.parts.nn.weights import Weights

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay for ever, and arithmetic on denormal numbers is slow. Flushing them
# at this size changes a step by less than 1e-22 of the learning rate.
TINY = np.float32(1e-30)


@compiled
class Moments:
    """Adam's state for one matrix.

    Without a gradient, each step is shorter than the last. So once a step is too short to change
    any float32 in a row, the row can sleep until its next gradient, and its moments decay then.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.mean, self.square = (matrix(weights.rows, weights.columns) for _ in range(2))
        self.last_step = np.zeros(weights.rows, np.int64)

    def add_squares(self, sums: Floats) -> None:
        weights = self.weights
        for i in range(weights.n_awake):
            row = weights.awake[i]
            for j in range(weights.width):
                sums[j] += weights.gradient[row, j] * weights.gradient[row, j]

    def step(self, number: int, clip: np.float32, size: np.float32, epsilon: np.float32) -> None:
        weights, still_awake = self.weights, 0
        for i in range(weights.n_awake):
            row = weights.awake[i]
            steps, self.last_step[row] = float(number - self.last_step[row]), number
            beta1, beta2 = np.float32(BETA1), np.float32(BETA2)
            if steps > 1:
                beta1, beta2 = np.float32(BETA1**steps), np.float32(BETA2**steps)
            moved = False
            for j in range(weights.width):
                gradient, weights.gradient[row, j] = weights.gradient[row, j] * clip, ZERO
                mean = beta1 * self.mean[row, j] + np.float32(1 - BETA1) * gradient
                square = beta2 * self.square[row, j] + np.float32(1 - BETA2) * gradient * gradient
                self.mean[row, j] = ZERO if abs(mean) < TINY else mean
                self.square[row, j] = ZERO if square < TINY else square
                before = weights.values[row, j]
                after = weights.values[row, j] = before - size * mean / (np.sqrt(square) + epsilon)
                moved |= after != before
            weights.awake[still_awake], weights.is_awake[row] = row, moved
            still_awake += moved
        weights.n_awake = still_awake


@compiled
class Adam:
    def __init__(
        self, parameters: Sequence[Weights], learning_rate: float, max_grad_norm: float
    ) -> None:
        self.moments = [Moments(weights) for weights in parameters]
        self.learning_rate, self.max_grad_norm = float(learning_rate), float(max_grad_norm)
        self.sums = aligned_zeros(max(weights.width for weights in parameters))
        self.steps = 0
        self.beta1_power = self.beta2_power = 1.0

    def gradient_norm(self) -> float:
        # Column sums vectorise without reordering any additions, so every engine agrees.
        for i in range(len(self.moments)):
            self.moments[i].add_squares(self.sums)
        total = 0.0
        for j in range(len(self.sums)):
            total += self.sums[j]
            self.sums[j] = ZERO
        return math.sqrt(total)

    @not_inlined
    def step(self, scale: float) -> None:
        """Take one step on `scale` times the gradients, and leave them at zero."""
        clip = scale * min(self.max_grad_norm / (scale * self.gradient_norm() + 1e-6), 1.0)
        self.steps += 1
        self.beta1_power *= BETA1
        self.beta2_power *= BETA2
        # Both corrections for bias go into the step size and ε, and so out of the loop.
        root = math.sqrt(1 - self.beta2_power)
        size = np.float32(self.learning_rate * root / (1 - self.beta1_power))
        for i in range(len(self.moments)):
            self.moments[i].step(self.steps, np.float32(clip), size, np.float32(EPSILON * root))
