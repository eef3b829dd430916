"""Observations as a network's input rows, and as replay stores them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task
from zoo.interface.decorators import compiled, interpreted
from zoo.parts.nn.matrices import Floats


@compiled
class VectorInputs:
    """Observations in the vector form: each is an input row as it stands."""

    def __init__(self, size: int) -> None:
        self.size = size

    @interpreted
    def storage(self, capacity: int) -> NDArray[Any]:
        return np.zeros((capacity, self.size), np.float32)

    def store(self, storage: NDArray[Any], slot: int, observation: Any) -> None:
        for j in range(self.size):
            storage[slot, j] = observation[j]

    def write(self, inputs: Floats, row: int, observation: Any) -> None:
        self.store(inputs, row, observation)

    def key(self, observation: Any, step: int) -> int:
        """A number that only equal observations share, given that of the step that led to it."""
        return step


@compiled
class OneHotInputs:
    """Observations in the index form: stored as they are, and one-hot only as input rows."""

    def __init__(self, size: int) -> None:
        self.size = size

    @interpreted
    def storage(self, capacity: int) -> NDArray[Any]:
        return np.zeros(capacity, np.int64)

    def store(self, storage: NDArray[Any], slot: int, observation: Any) -> None:
        storage[slot] = observation

    def write(self, inputs: Floats, row: int, observation: Any) -> None:
        for j in range(self.size):
            inputs[row, j] = 0
        inputs[row, observation] = 1

    def key(self, observation: Any, step: int) -> int:
        return int(observation)


@compiled
class IndexInputs(OneHotInputs):
    """The same for the compiled MLP, which needs only the index. All indices fit in a float32."""

    def write(self, inputs: Floats, row: int, observation: Any) -> None:
        inputs[row, 0] = observation


Inputs = VectorInputs | OneHotInputs


def inputs_for(task: Task, spelt_out: bool = False) -> Inputs:
    """`spelt_out` is for networks that need a one-hot row's zeros too."""
    if shape := task.observation_space.shape:
        return VectorInputs(math.prod(shape))
    return (OneHotInputs if spelt_out else IndexInputs)(task.n_observations)
