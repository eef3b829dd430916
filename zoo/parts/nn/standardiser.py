"""Scales a network's inputs by what has been seen so far, so that their units do not matter."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.interface.decorators import compiled, interpreted
from zoo.parts.nn.matrices import Floats

FARTHEST = 10.0  # standard deviations, since the first change in a steady input is very many


def unscaled_columns(space: spaces.Space[Any]) -> NDArray[np.int64]:
    """Those of a vector, but for any bounded by 0 and 1: switches and one-hot parts stay sparse."""
    if not (isinstance(space, spaces.Box) and len(space.shape) == 1):
        return np.zeros(0, np.int64)
    return np.flatnonzero((space.low != 0) | (space.high != 1))


@compiled
class Standardiser:
    """Gives some columns a mean of 0 and a variance of 1, as they were at the last `settle`."""

    def __init__(self, columns: NDArray[np.int64]) -> None:
        self.columns, self.size, self.count = columns, len(columns), 0
        self.running_mean, self.squares = np.zeros((2, self.size))  # Welford's
        self.mean, self.scale = np.zeros(self.size), np.ones(self.size)

    def observe(self, rows: Floats) -> None:
        """Count the first row."""
        self.count += 1
        for i in range(self.size):
            x = np.float64(rows[0, self.columns[i]])
            gap = x - self.running_mean[i]
            self.running_mean[i] += gap / self.count
            self.squares[i] += gap * (x - self.running_mean[i])

    def settle(self) -> None:
        for i in range(self.size):
            self.mean[i] = self.running_mean[i]
            if self.squares[i] > 0:
                self.scale[i] = np.sqrt(self.count / self.squares[i])

    def apply(self, rows: Floats, count: int) -> None:
        for i in range(self.size):
            column, mean, scale = self.columns[i], self.mean[i], self.scale[i]
            for row in range(count):
                scaled = (rows[row, column] - mean) * scale
                rows[row, column] = min(max(scaled, -FARTHEST), FARTHEST)

    @interpreted
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"inputs.mean": self.mean, "inputs.scale": self.scale} if self.size else {}

    @interpreted
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Returns the arrays that are not its own."""
        others = dict(arrays)
        for name, array in self.arrays().items():
            array[:] = others.pop(name)
        return others
