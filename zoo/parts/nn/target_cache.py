"""A target network's values, kept for as long as they cannot have changed."""

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.parts.nn.matrices import Floats

MOST_VALUES = 2**22  # 16 MB


@compiled
class TargetCache:
    """A table of action values by key, in which a key evicts any other with the same low bits.

    For each batch, call `look_up`, find the values of the rows in `missing`, and call `complete`.
    """

    def __init__(self, n_keys: int, n_actions: int, batch_size: int) -> None:
        entries = 1 << (min(n_keys, max(MOST_VALUES // n_actions, 1)) - 1).bit_length()
        self.low_bits, self.n_actions = entries - 1, n_actions
        self.table = np.zeros((entries, n_actions), np.float32)
        self.labels = np.zeros((entries, 2), np.int64)  # each entry's key and generation
        self.generation = 1
        self.values = np.zeros((batch_size, n_actions), np.float32)
        self.missing, self.n_missing = np.zeros(batch_size, np.int64), 0

    def forget(self) -> None:
        self.generation += 1

    def look_up(self, keys: NDArray[np.int64]) -> int:
        """List the rows whose values are not known, and return how many they are."""
        count = 0
        for row in range(len(keys)):
            entry = keys[row] & self.low_bits
            for action in range(self.n_actions):
                self.values[row, action] = self.table[entry, action]
            self.missing[count] = row
            count += (self.labels[entry, 0] != keys[row]) | (
                self.labels[entry, 1] != self.generation
            )
        self.n_missing = count
        return count

    def complete(self, keys: NDArray[np.int64], found: Floats) -> Floats:
        """The whole batch's values, given those of its missing rows."""
        for i in range(self.n_missing):
            row = self.missing[i]
            entry = keys[row] & self.low_bits
            self.labels[entry, 0], self.labels[entry, 1] = keys[row], self.generation
            for action in range(self.n_actions):
                self.values[row, action] = self.table[entry, action] = found[i, action]
        return self.values
