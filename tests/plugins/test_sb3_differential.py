"""Plain SB3 and zoo, with the same settings and seeds, learn the same weights."""

import pytest

from benchmarks.sb3_differential import CASES


@pytest.mark.parametrize("name", CASES)
def test_zoo_learns_the_weights_that_plain_sb3_does(name):
    assert CASES[name].difference() == 0
