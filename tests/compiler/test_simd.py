import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from zoo import compiled
from zoo.compiler import call
from zoo.parts.matrices import matrix, multiply_add, transpose

sizes = st.integers(1, 300)


@compiled
def product(out, a, m, rows, inner, columns):
    multiply_add(out, a, m, rows, inner, columns)


@compiled
def transposition(out, a, rows, columns):
    transpose(out, a, rows, columns)


def filled(rng, rows, columns, density=1.0):
    padded = matrix(rows, columns)
    shape = (rows, columns)
    padded[:rows, :columns] = rng.normal(size=shape) * (rng.random(shape) < density)
    return padded


@given(st.integers(1, 20), sizes, sizes, st.sampled_from([0, 0.05, 0.5, 1]))
@example(8, 64, 64, 1)
@example(3, 128, 256, 0.5)
@example(1, 65, 57, 1)
def test_multiply_add_matches_numpy(rows, inner, columns, density):
    rng = np.random.default_rng(0)
    a, m = filled(rng, rows, inner, density), filled(rng, inner, columns)
    out = filled(rng, rows, columns)
    expected = out.astype(np.float64)
    expected[:rows, :columns] += a[:rows, :inner].astype(np.float64) @ m[:inner, :columns]
    call(product, out, a, m, rows, inner, columns)
    np.testing.assert_allclose(out, expected, atol=1e-4)  # the padding too, which stays at zero


@given(sizes, sizes)
@example(128, 256)
def test_transpose_matches_numpy(rows, columns):
    a, out = filled(np.random.default_rng(0), rows, columns), matrix(columns, rows)
    call(transposition, out, a, rows, columns)
    assert np.array_equal(out[:columns, :rows], a[:rows, :columns].T)
    assert np.count_nonzero(out) == rows * columns


def test_a_nan_is_not_skipped_as_a_zero(rng):
    a, out = matrix(1, 8), matrix(1, 8)
    a[0, 3] = np.nan
    call(product, out, a, filled(rng, 8, 8), 1, 8, 8)
    assert np.isnan(out[0]).all()
