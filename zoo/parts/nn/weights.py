"""A network's parameters, as the layers and the optimiser share them."""

import numpy as np

from zoo.interface.decorators import compiled
from zoo.parts.nn.matrices import matrix, whole_lanes


@compiled
class Weights:
    """A matrix with its gradient, and a list of the rows that the optimiser must visit.

    Whoever adds to a row's gradient wakes it. The rows of dead units and of one-hot states that
    were not seen lately are asleep, and cost nothing.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns, self.width = rows, columns, whole_lanes(columns)
        self.values, self.gradient = matrix(rows, columns), matrix(rows, columns)
        self.is_awake = np.zeros(rows, np.bool_)
        self.awake, self.n_awake = np.zeros(rows, np.int64), 0

    def wake(self, row: int) -> None:
        if not self.is_awake[row]:
            self.is_awake[row] = True
            self.awake[self.n_awake] = row
            self.n_awake += 1

    def move_towards(self, other: "Weights", share: float) -> None:
        keep, take = np.float32(1 - share), np.float32(share)
        for row in range(self.rows):
            for j in range(self.width):
                self.values[row, j] = keep * self.values[row, j] + take * other.values[row, j]
