import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from zoo import compiled
from zoo.compiler import call
from zoo.parts.nn.matrices import matrix, multiply_add, transpose

sizes = st.integers(1, 300)


@compiled
def product(out, start, a, m, rows, inner, columns, rectify):
    multiply_add(out, start, a, m, (rows, inner, columns), rectify)


@compiled
def transposition(out, a, rows, columns):
    transpose(out, a, rows, columns)


def filled(rng, rows, columns, density=1.0):
    padded = matrix(rows, columns)
    shape = (rows, columns)
    padded[:rows, :columns] = rng.normal(size=shape) * (rng.random(shape) < density)
    return padded


@pytest.mark.parametrize("rectify", [False, True])
@pytest.mark.parametrize("from_bias", [False, True])
@given(st.integers(1, 20), sizes, sizes, st.sampled_from([0, 0.01, 0.05, 0.5, 1]))
@example(8, 64, 64, 1)
@example(199, 130, 9, 0.01)
@example(3, 128, 256, 0.5)
@example(1, 65, 57, 1)
def test_multiply_add_matches_pytorch(from_bias, rectify, rows, inner, columns, density):
    rng = np.random.default_rng(0)
    a, m = filled(rng, rows, inner, density), filled(rng, inner, columns)
    out = filled(rng, rows, columns)
    start = filled(rng, 1, columns)[:1] if from_bias else out
    operands = start[:rows, :columns], a[:rows, :inner], m[:inner, :columns]
    total = torch.addmm(*(torch.tensor(each).double() for each in operands))
    expected = np.zeros(out.shape)
    expected[:rows, :columns] = total.relu() if rectify else total
    interpreted = out.copy()
    product(interpreted, start, a, m, rows, inner, columns, rectify)
    call(product, out, start, a, m, rows, inner, columns, rectify)
    for found in (out, interpreted):
        np.testing.assert_allclose(found, expected, atol=1e-4)  # the padding too stays at zero


def test_a_rows_result_does_not_depend_on_the_rows_beside_it(rng):
    a, m, bias = filled(rng, 9, 100, 0.3), filled(rng, 100, 56), filled(rng, 1, 56)[:1]
    together, alone = matrix(9, 56), matrix(1, 56)
    call(product, together, bias, a, m, 9, 100, 56, False)
    for row in range(9):
        call(product, alone, bias, a[row:], m, 1, 100, 56, False)
        assert np.array_equal(alone[0], together[row])


@given(sizes, sizes)
@example(128, 256)
def test_transpose_matches_pytorch(rows, columns):
    a, out = filled(np.random.default_rng(0), rows, columns), matrix(columns, rows)
    call(transposition, out, a, rows, columns)
    assert np.array_equal(out[:columns, :rows], torch.tensor(a[:rows, :columns]).T)
    assert np.count_nonzero(out) == rows * columns


def test_a_nan_is_not_skipped_as_a_zero(rng):
    a, out = matrix(1, 8), matrix(1, 8)
    a[0, 3] = np.nan
    call(product, out, out, a, filled(rng, 8, 8), 1, 8, 8, True)
    assert np.isnan(out[0]).all()
