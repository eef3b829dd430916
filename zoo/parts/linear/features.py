"""Feature vectors φ(s) (Sutton and Barto, 2018, section 9.5).

After `encode(observation)`, entry `index(i)` of φ is `value(i)` for each i below `active()`, all
other entries are 0, and `squared_norm()` is ‖φ‖². Encoding a recent observation again is cheap.
"""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task
from zoo.interface.decorators import FixedWidth, compiled
from zoo.parts.linear.feature_settings import Features, dimensions, sizes
from zoo.parts.linear.scaling import NO_SLOT, Scale, scale_for


@compiled
class Table:
    """One feature for each observation."""

    def __init__(self, size: int) -> None:
        self.size, self.observation = size, 0

    def encode(self, observation: Any) -> None:
        self.observation = observation

    def active(self) -> int:
        return 1

    def index(self, i: int) -> int:
        return self.observation & 0x7FFFFFFFFFFFFFFF  # so no check that it counts from the end

    def value(self, i: int) -> float:
        return 1.0

    def squared_norm(self) -> float:
        return 1.0


class Scaled:
    """Features of an observation's point in the unit cube, kept for each of the scale's slots."""

    scale: Scale
    slot = 0

    def encode(self, observation: Any) -> None:
        self.slot = self.scale.slot_of(observation)
        if self.slot == NO_SLOT:
            point = self.scale.scale(observation)
            self.slot = self.scale.newest
            self.compute(point)

    def compute(self, point: NDArray[np.float64]) -> None:
        raise NotImplementedError


@compiled
class Tiles(Scaled):
    """Grids that are shifted by 1, 3, 5, ... parts of a cell, with one active tile in each.

    If there are more tiles than `size`, they are hashed. A single tiling is a plain grid.
    """

    shifts: FixedWidth
    indices: FixedWidth

    def __init__(self, scale: Scale, size: int, tilings: int, bins: int) -> None:
        d = len(scale.point)
        self.scale, self.size, self.bins = scale, size, bins
        self.cells = bins + (tilings > 1)  # a shifted grid needs one more to cover the range
        self.hashed = tilings * self.cells ** min(d, 64) > size
        self.shifts = np.outer(np.arange(tilings), 2 * np.arange(d) + 1) % tilings / tilings
        self.indices = np.zeros((2, tilings), np.int64)

    def compute(self, point: NDArray[np.float64]) -> None:
        for tiling in range(self.active()):
            index = tiling
            for j in range(len(point)):
                cell = int(point[j] * self.bins + self.shifts[tiling, j])
                if self.hashed:
                    index = ((index ^ index >> 15) * 2_654_435_761 + cell + 1) & 0x7FFFFFFF
                else:
                    index = index * self.cells + cell
            if self.hashed:
                index = (index * 2_654_435_761 & 0xFFFFFFFF) * self.size >> 32
            self.indices[self.slot, tiling] = index

    def active(self) -> int:
        return int(self.indices.shape[1])

    def index(self, i: int) -> int:
        return int(self.indices[self.slot, i])

    def value(self, i: int) -> float:
        return 1.0

    def squared_norm(self) -> float:
        return float(self.active())


class Dense:
    """Features that are all computed each time. The first is the constant 1."""

    def __init__(self, size: int) -> None:
        self.size, self.values, self.slot = size, np.ones((2, size)), 0

    def active(self) -> int:
        return self.size

    def index(self, i: int) -> int:
        return i

    def value(self, i: int) -> float:
        return float(self.values[self.slot, i])

    def squared_norm(self) -> float:
        total = 0.0
        for i in range(self.size):
            total += self.value(i) * self.value(i)
        return total


@compiled
class Raw(Dense):
    """The observation's own numbers."""

    def encode(self, observation: Any) -> None:
        for i in range(1, self.size):
            self.values[self.slot, i] = observation[i - 1]


@compiled
class Radial(Dense, Scaled):
    """Nearness to evenly spread centres: 1 within `radius` if coarse, else a Gaussian of that σ."""

    def __init__(self, scale: Scale, size: int, radius: float, coarse: bool) -> None:
        super().__init__(size)
        self.scale, self.squared_radius, self.coarse = scale, radius**2, coarse
        d, ratio = len(scale.point), 2.0
        for _ in range(64):  # the root of x^(d+1) = x + 1, whose powers spread points evenly
            ratio = (1 + ratio) ** (1 / (d + 1))
        self.centres = (0.5 + np.outer(np.arange(size - 1), ratio ** -np.arange(1.0, d + 1))) % 1

    def compute(self, point: NDArray[np.float64]) -> None:
        for i in range(len(self.centres)):
            distance = 0.0
            for j in range(len(point)):
                distance += (point[j] - self.centres[i, j]) ** 2
            distance /= self.squared_radius
            nearness = 1.0 * (distance <= 1) if self.coarse else math.exp(-distance / 2)
            self.values[self.slot, i + 1] = nearness


@compiled
class Fourier(Dense, Scaled):
    """cos(π c·x) for every vector c of integers from 0 to `order` (Konidaris et al., 2011)."""

    def __init__(self, scale: Scale, size: int, order: int) -> None:
        super().__init__(size)
        self.scale = scale
        integers = itertools.product(range(order + 1), repeat=len(scale.point))
        self.frequencies = np.pi * np.fromiter(integers, (np.float64, len(scale.point)), size)

    def compute(self, point: NDArray[np.float64]) -> None:
        for i in range(self.size):
            phase = 0.0
            for j in range(len(point)):
                phase += self.frequencies[i, j] * point[j]
            self.values[self.slot, i] = math.cos(phase)


Encoder = Table | Tiles | Raw | Radial | Fourier


def encoder_for(features: Features, task: Task) -> Encoder:
    """The encoder of fitted features."""
    size, active = sizes(features, task)
    if features.kind == "table":
        return Table(size)
    if features.kind == "linear":
        return Raw(dimensions(task) + 1)
    scale, options = scale_for(features, task), features.model_dump()
    if features.kind == "fourier":
        return Fourier(scale, size, options["order"])
    if features.kind in ("coarse", "rbf"):
        return Radial(scale, size, options["radius"], features.kind == "coarse")
    return Tiles(scale, size, active, options["bins"])
