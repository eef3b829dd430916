"""Padded float32 matrices, and the two operations that a network needs.

In compiled code the operations are vector kernels. These work on whole vectors and check no
bounds, so their arguments must come from `matrix`, and keep zeros as padding.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LANES = 8  # sizes are padded to multiples of this
CACHE_LINE = 64  # bytes
ZERO = np.float32(0)


def whole_lanes(size: int) -> int:
    return math.ceil(size / LANES) * LANES


def padded_shape(rows: int, columns: int) -> tuple[int, int]:
    rows, columns = whole_lanes(rows), whole_lanes(columns)
    # Rows that lie a large power of two apart compete for the same few cache sets.
    return rows, columns + 16 if columns % 128 == 0 else columns


def aligned_zeros(size: int) -> Floats:
    block = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -block.ctypes.data % CACHE_LINE // 4
    return block[start : start + size]


def matrix(rows: int, columns: int) -> Floats:
    shape = padded_shape(rows, columns)
    return aligned_zeros(math.prod(shape)).reshape(shape)


def multiply_add(
    out: Floats, start: Floats, a: Floats, m: Floats, shape: tuple[int, int, int], rectify: bool
) -> None:
    """`out = start + a @ m`, with a ReLU if `rectify`. Compiled, it skips the zeros of `a`.

    `start` is `out` itself, or one row. `shape` is that of `a`, and then the columns of `m`.
    """
    rows, inner, columns = shape
    total = start[:rows, :columns] + a[:rows, :inner] @ m[:inner, :columns]
    out[:rows, :columns] = np.maximum(total, 0) if rectify else total


def transpose(out: Floats, a: Floats, rows: int, columns: int) -> None:
    """`out = a.T`, where `a` is rows × columns."""
    out[:columns, :rows] = a[:rows, :columns].T
