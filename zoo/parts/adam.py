"""Adam (Kingma and Ba, 2015) after clipping by global norm, as PyTorch computes both."""

import math

import numpy as np

from zoo.marks import compiled
from zoo.parts.matrices import Floats, aligned_zeros
from zoo.parts.mlp import SEGMENT, ZERO

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay for ever, and arithmetic on denormal numbers is slow. Flushing them
# at this size changes a step by less than 1e-22 of the learning rate.
TINY = np.float32(1e-30)


@compiled
class Adam:
    """Descends on an MLP's flat `parameters`, using up its `gradients`."""

    def __init__(
        self, parameters: Floats, gradients: Floats, learning_rate: float, max_grad_norm: float
    ) -> None:
        self.parameters, self.gradients = parameters, gradients
        self.learning_rate, self.max_grad_norm = float(learning_rate), float(max_grad_norm)
        self.mean, self.square = aligned_zeros(len(parameters)), aligned_zeros(len(parameters))
        self.segments = gradients.reshape(-1, SEGMENT)
        self.sums = aligned_zeros(SEGMENT)
        self.beta1_power = self.beta2_power = 1.0

    def gradient_norm(self) -> float:
        # Column sums vectorise without reordering any additions, so every engine agrees.
        self.sums.fill(0)
        for row in range(len(self.segments)):
            for j in range(len(self.sums)):
                self.sums[j] += self.segments[row, j] * self.segments[row, j]
        total = 0.0
        for j in range(SEGMENT):
            total += self.sums[j]
        return math.sqrt(total)

    def step(self) -> None:
        """Take one step, and leave the gradients at zero."""
        clip = np.float32(min(self.max_grad_norm / (self.gradient_norm() + 1e-6), 1.0))
        self.beta1_power *= BETA1
        self.beta2_power *= BETA2
        step_size = np.float32(self.learning_rate / (1 - self.beta1_power))
        correction = np.float32(1 / math.sqrt(1 - self.beta2_power))
        for i in range(len(self.parameters)):
            gradient = self.gradients[i] * clip
            mean = self.mean[i] + np.float32(1 - BETA1) * (gradient - self.mean[i])
            square = np.float32(BETA2) * self.square[i] + np.float32(1 - BETA2) * gradient**2
            scale = np.sqrt(square) * correction + np.float32(EPSILON)
            self.parameters[i] -= step_size * mean / scale
            self.mean[i] = ZERO if abs(mean) < TINY else mean
            self.square[i] = ZERO if square < TINY else square
            self.gradients[i] = ZERO
