import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from zoo import stats


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_intervals_and_tests_agree_with_scipy(seed, n):
    scores = np.random.default_rng(seed).normal(0.3, 1, n)
    expected = scipy.stats.ttest_1samp(scores, 0)
    estimate = stats.estimate(scores.tolist())
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval(0.95))
    assert stats.p_value(scores.tolist()) == pytest.approx(max(expected.pvalue, 2 / 4**n))


def test_one_run_has_no_interval_and_no_verdict():
    assert stats.estimate([3.0]) == stats.Estimate(3.0, None, None)
    assert stats.p_value([3.0]) == 1


def test_identical_differences_prove_only_as_much_as_their_number():
    assert [stats.p_value([0.1] * n) for n in (2, 3, 5)] == [1 / 8, 1 / 32, 1 / 512]
    assert stats.p_value([0.0] * 10) == 1
    assert [stats.seeds_needed(m) for m in (1, 2, 6, 7)] == [3, 4, 4, 5]


def test_holm():
    # Sorted, they are multiplied by 4, 3, 2 and 1, and may never fall.
    assert stats.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("shape", ["normal", "two peaks", "skewed"])
def test_equal_agents_seldom_get_any_verdict(rng, shape, seeds):
    size = (2000, 5, seeds)  # matchups, the baseline and four agents, seeds
    scores = {
        "normal": rng.normal(size=size),
        "two peaks": (rng.random(size) < 0.5) + rng.normal(0, 0.01, size),
        "skewed": rng.exponential(size=size),
    }[shape]
    differences = (scores[:, 1:] - scores[:, :1]).tolist()
    wrong = [min(stats.holm(list(map(stats.p_value, each)))) < stats.LEVEL for each in differences]
    assert np.mean(wrong) < 0.06  # 5%, and twice the simulation's standard error
