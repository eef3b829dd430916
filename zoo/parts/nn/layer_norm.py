"""Layer normalisation (Ba et al., 2016) with no learned gain or bias, followed by a ReLU."""

import numpy as np

from zoo.interface.decorators import compiled
from zoo.parts.nn.matrices import ZERO, Floats, matrix, multiply_add

EPSILON = np.float32(1e-5)  # added to the variance, as in PyTorch


@compiled
class LayerNorm:
    """Gives each row a mean of 0 and a variance of 1. Both passes work in place."""

    def __init__(self, size: int, batch_size: int) -> None:
        self.size = size
        self.normalised, self.products = matrix(batch_size, size), matrix(batch_size, size)
        self.means, self.product_means = matrix(batch_size, 1), matrix(batch_size, 1)
        self.scales = np.zeros(batch_size, np.float32)
        self.shares, self.zeros = matrix(size, 1), matrix(1, 1)[:1]
        self.shares[:size, 0] = 1 / max(size, 1)

    def average(self, means: Floats, values: Floats, rows: int) -> None:
        # As a product, because a loop's sum would not be vectorised.
        multiply_add(means, self.zeros, values, self.shares, (rows, self.size, 1), False)

    def forward(self, outputs: Floats, rows: int) -> None:
        self.average(self.means, outputs, rows)
        for row in range(rows):
            mean = self.means[row, 0]
            for j in range(self.size):
                self.products[row, j] = (outputs[row, j] - mean) * (outputs[row, j] - mean)
        self.average(self.product_means, self.products, rows)
        for row in range(rows):
            mean = self.means[row, 0]
            scale = self.scales[row] = np.float32(1) / np.sqrt(self.product_means[row, 0] + EPSILON)
            for j in range(self.size):
                value = self.normalised[row, j] = (outputs[row, j] - mean) * scale
                outputs[row, j] = max(value, ZERO)

    def backward(self, gradient: Floats) -> None:
        """`gradient` has already been taken back through the ReLU."""
        rows = len(self.scales)
        for row in range(rows):
            for j in range(self.size):
                self.products[row, j] = gradient[row, j] * self.normalised[row, j]
        self.average(self.means, gradient, rows)
        self.average(self.product_means, self.products, rows)
        for row in range(rows):
            mean, along, scale = self.means[row, 0], self.product_means[row, 0], self.scales[row]
            for j in range(self.size):
                centred = gradient[row, j] - mean
                gradient[row, j] = scale * (centred - along * self.normalised[row, j])
