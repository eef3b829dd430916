"""Estimates of the memory that deep agents take, for refusing what cannot fit."""

import itertools
import math
from collections.abc import Sequence

from gymnasium import spaces

from zoo.interface.agent import Task
from zoo.parts.memory_needs import require_memory

# The CNN of Mnih et al. (2015): each convolution's channels, kernel and stride, then a dense layer.
CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
CNN_WIDTH = 512

WEIGHT_BYTES = 28  # float32 twice in each of two networks, a gradient and the optimiser's moments
UNIT_BYTES = 12  # float32 in two forward passes and a backward one


def convolved_size(shape: Sequence[int]) -> int:
    """How many numbers the convolutions make of an image."""
    sides = shape[1:]
    for _, kernel, stride in CONVOLUTIONS:
        sides = [(side - kernel) // stride + 1 for side in sides]
    return CONVOLUTIONS[-1][0] * math.prod(sides)


def patched_size(shape: Sequence[int]) -> int:
    """How many numbers the compiled CNN copies out of an image and its layers, as patches."""
    total, (channels, *sides) = 0, shape
    for n_out, kernel, stride in CONVOLUTIONS:
        sides = [(side - kernel) // stride + 1 for side in sides]
        total, channels = total + math.prod(sides) * kernel**2 * channels, n_out
    return total


def observation_bytes(task: Task) -> int:
    space = task.observation_space
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    return sum(math.prod(p.shape or ()) * (p.dtype.itemsize if p.dtype else 4) for p in parts)


def require_buffer(steps: int, step_bytes: float, setting: str) -> None:
    require_memory(steps * step_bytes, f"a buffer of {steps:,} steps", f"Lower '{setting}'")


def require_network(
    task: Task,
    net_arch: Sequence[int],
    *,
    cnn: bool,
    rows: int,
    setting: str = "batch_size",
    more_units: int = 0,
) -> None:
    """Check the dense layers, which hold nearly all weights, and a batch of `rows` inputs."""
    inputs, outputs = spaces.flatdim(task.observation_space), spaces.flatdim(task.action_space)
    first = [convolved_size(task.observation_space.shape or ()), CNN_WIDTH] if cnn else [inputs]
    sizes = [*first, *net_arch, outputs]
    weights = sum((n_in + 1) * n_out for n_in, n_out in itertools.pairwise(sizes))
    fix = "Shrink 'net_arch' or the observations"
    require_memory(weights * WEIGHT_BYTES, f"a network of {weights:,} weights", fix)
    units = sum(sizes) + (inputs if cnn else 0) + more_units
    require_memory(rows * units * UNIT_BYTES, f"a batch of {rows:,} inputs", f"Lower '{setting}'")
