"""Feature vectors φ(s) (Sutton and Barto, 2018, section 9.5).

After `encode(observation)`, entry `index(i)` of φ is `value(i)` for each i below `active()`, all
other entries are 0, and `squared_norm()` is ‖φ‖². Encoding the same observation again is cheap.
"""

import itertools
import math
from typing import Any

import numpy as np

from zoo.interface.agent import Task
from zoo.interface.decorators import FixedWidth, compiled
from zoo.parts.linear.feature_settings import Features, dimensions, sizes
from zoo.parts.linear.scaling import Scale, scale_for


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


@compiled
class Tiles:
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
        self.indices = np.zeros(tilings, np.int64)

    def encode(self, observation: Any) -> None:
        if self.scale.is_last(observation):
            return
        point = self.scale.scale(observation)
        for tiling in range(len(self.indices)):
            index = tiling
            for j in range(len(point)):
                cell = int(point[j] * self.bins + self.shifts[tiling, j])
                if self.hashed:
                    index = ((index ^ index >> 15) * 2_654_435_761 + cell + 1) & 0x7FFFFFFF
                else:
                    index = index * self.cells + cell
            if self.hashed:
                index = (index * 2_654_435_761 & 0xFFFFFFFF) * self.size >> 32
            self.indices[tiling] = index

    def active(self) -> int:
        return len(self.indices)

    def index(self, i: int) -> int:
        return int(self.indices[i])

    def value(self, i: int) -> float:
        return 1.0

    def squared_norm(self) -> float:
        return float(len(self.indices))


class Dense:
    """Features that are all computed each time. The first is the constant 1."""

    def __init__(self, size: int) -> None:
        self.size, self.values = size, np.ones(size)

    def active(self) -> int:
        return self.size

    def index(self, i: int) -> int:
        return i

    def value(self, i: int) -> float:
        return float(self.values[i])

    def squared_norm(self) -> float:
        total = 0.0
        for i in range(self.size):
            total += self.values[i] * self.values[i]
        return total


@compiled
class Raw(Dense):
    """The observation's own numbers."""

    def encode(self, observation: Any) -> None:
        for i in range(1, self.size):
            self.values[i] = observation[i - 1]


@compiled
class Radial(Dense):
    """Nearness to evenly spread centres: 1 within `radius` if coarse, else a Gaussian of that σ."""

    def __init__(self, scale: Scale, size: int, radius: float, coarse: bool) -> None:
        super().__init__(size)
        self.scale, self.squared_radius, self.coarse = scale, radius**2, coarse
        d, ratio = len(scale.point), 2.0
        for _ in range(64):  # the root of x^(d+1) = x + 1, whose powers spread points evenly
            ratio = (1 + ratio) ** (1 / (d + 1))
        self.centres = (0.5 + np.outer(np.arange(size - 1), ratio ** -np.arange(1.0, d + 1))) % 1

    def encode(self, observation: Any) -> None:
        if self.scale.is_last(observation):
            return
        point = self.scale.scale(observation)
        for i in range(len(self.centres)):
            distance = 0.0
            for j in range(len(point)):
                distance += (point[j] - self.centres[i, j]) ** 2
            distance /= self.squared_radius
            self.values[i + 1] = 1.0 * (distance <= 1) if self.coarse else math.exp(-distance / 2)


@compiled
class Fourier(Dense):
    """cos(π c·x) for every vector c of integers from 0 to `order` (Konidaris et al., 2011)."""

    def __init__(self, scale: Scale, size: int, order: int) -> None:
        super().__init__(size)
        self.scale = scale
        integers = itertools.product(range(order + 1), repeat=len(scale.point))
        self.frequencies = np.pi * np.fromiter(integers, (np.float64, len(scale.point)), size)

    def encode(self, observation: Any) -> None:
        if self.scale.is_last(observation):
            return
        point = self.scale.scale(observation)
        for i in range(self.size):
            phase = 0.0
            for j in range(len(point)):
                phase += self.frequencies[i, j] * point[j]
            self.values[i] = math.cos(phase)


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
