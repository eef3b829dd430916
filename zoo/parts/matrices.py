"""Padded float32 matrices, and the two operations that a network needs.

In compiled code the operations are vector kernels. These work on whole vectors and check no
bounds, so their arguments must come from `matrix` or `padded_shape`, and keep zeros as padding.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LANES = 8  # sizes are padded to multiples of this
CACHE_LINE = 64  # bytes


def padded_shape(rows: int, columns: int) -> tuple[int, int]:
    rows, columns = (math.ceil(size / LANES) * LANES for size in (rows, columns))
    # Rows that lie a large power of two apart compete for the same few cache sets.
    return rows, columns + 16 if columns % 128 == 0 else columns


def aligned_zeros(size: int) -> Floats:
    block = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -block.ctypes.data % CACHE_LINE // 4
    return block[start : start + size]


def matrix(rows: int, columns: int) -> Floats:
    shape = padded_shape(rows, columns)
    return aligned_zeros(math.prod(shape)).reshape(shape)


def multiply_add(out: Floats, a: Floats, m: Floats, rows: int, inner: int, columns: int) -> None:
    """`out += a @ m`, where `a` is rows × inner. Compiled, it skips the zeros of `a`."""
    out[:rows, :columns] += a[:rows, :inner] @ m[:inner, :columns]


def transpose(out: Floats, a: Floats, rows: int, columns: int) -> None:
    """`out = a.T`, where `a` is rows × columns."""
    out[:columns, :rows] = a[:rows, :columns].T
