"""Sampling in proportion to priorities that keep changing, in logarithmic time."""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled


@compiled
class SumTree:
    """A binary tree whose leaves are priorities and whose other nodes are their children's sum."""

    def __init__(self, capacity: int) -> None:
        self.leaves = 1 << (capacity - 1).bit_length()
        self.sums = np.zeros(2 * self.leaves)  # the root is node 1

    def total(self) -> float:
        return float(self.sums[1])

    def get(self, slot: int) -> float:
        return float(self.sums[self.leaves + slot])

    def set(self, slot: int, priority: float) -> None:
        node = self.leaves + slot
        self.sums[node] = total = priority
        while node > 1:  # sums are made afresh, so that rounding errors cannot pile up
            total += self.sums[node ^ 1]
            node >>= 1
            self.sums[node] = total

    def find(self, masses: NDArray[np.float64], slots: NDArray[np.int64]) -> None:
        """Set the slots at which the cumulative priority passes `masses`, which are used up.

        None is at priority 0. They descend together, so that their waits for memory overlap.
        """
        for i in range(len(slots)):
            slots[i] = 0
        level = 2  # the first node of the children's level
        while level <= self.leaves:
            for i in range(len(slots)):
                left = level + 2 * slots[i]
                go_right = (masses[i] >= self.sums[left]) & (self.sums[left + 1] > 0)
                masses[i] -= self.sums[left] * go_right
                slots[i] = 2 * slots[i] + go_right
            level *= 2
