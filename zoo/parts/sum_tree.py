"""Sampling in proportion to priorities that keep changing, in logarithmic time."""

import numpy as np

from zoo.marks import compiled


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

    def find(self, mass: float) -> int:
        """The slot at which the cumulative priority passes `mass`; never one at priority 0."""
        node = 1
        while node < self.leaves:
            left = self.sums[2 * node]
            go_right = (mass >= left) & (self.sums[2 * node + 1] > 0)
            mass -= left * go_right
            node = 2 * node + go_right
        return int(node - self.leaves)
