import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import statistics_trial as trial
from zoo.stats.aggregates import Bootstrap, Improvement, Sample
from zoo.stats.comparisons import fewest_seeds, groups, holm, p_values, seeds_to_settle, sign_flip
from zoo.stats.intervals import estimate

generators = st.integers(0, 10**6).map(np.random.default_rng)


@given(generators, st.integers(2, 40))
def test_intervals_and_tests_agree_with_scipy(rng, n):
    scores = rng.normal(0.3, 1, n)
    expected, padded = scipy.stats.ttest_1samp(scores, 0), np.append(scores, np.nan)
    assert estimate(padded, symmetric=True)[1:] == pytest.approx(expected.confidence_interval())
    if n < 6 or expected.pvalue > 0.05 or sign_flip(scores) < 0.05:
        assert p_values(padded) == pytest.approx(max(expected.pvalue, 2 / 4**n))


@pytest.mark.parametrize("ties", [6, 16])
def test_four_wins_and_many_ties_are_judged_by_flipping_signs(ties):
    differences = [1.0] * 4 + [0.0] * ties
    assert scipy.stats.ttest_1samp(differences, 0).pvalue < 0.05
    assert p_values(differences) == pytest.approx(2 / 2**4, abs=0.01)


@given(generators, st.integers(6, 9))
def test_flipping_signs_agrees_with_scipy(rng, n):
    differences = rng.integers(-3, 9, n) + 0.5
    expected = scipy.stats.permutation_test([differences], np.mean, permutation_type="samples")
    assert sign_flip(differences) == pytest.approx(expected.pvalue)


def test_an_interval_stretches_towards_a_rare_failure_about_as_far_as_the_exact_one():
    scores = [1.0] * 9 + [0.0]
    _, low, high = estimate(scores)
    assert low == pytest.approx(scipy.stats.binomtest(9, 10).proportion_ci().low, abs=0.05)
    assert high == estimate(scores, symmetric=True).high


def test_one_run_has_no_interval_and_no_verdict():
    np.testing.assert_equal(tuple(estimate([3.0])), (3.0, np.nan, np.nan))
    assert p_values([3.0]) == 1


def test_identical_differences_prove_only_as_much_as_their_number():
    assert [p_values([0.1] * n) for n in (2, 3, 5)] == [1 / 8, 1 / 32, 1 / 512]
    assert p_values([0.0] * 10) == 1
    assert [fewest_seeds(m) for m in (1, 2, 6, 7)] == [3, 4, 4, 5]


def test_holm():
    # Sorted, they are multiplied by 4, 3, 2 and 1, and may never fall.
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize(("effect", "comparisons"), [(0.2, 1), (0.5, 1), (0.8, 5)])
def test_the_seeds_that_would_settle_it_give_a_power_of_four_fifths(effect, comparisons):
    n = seeds_to_settle([effect - 1, effect, effect + 1], comparisons)
    critical = scipy.stats.t.isf(0.025 / comparisons, n - 1)
    assert scipy.stats.nct.sf(critical, n - 1, effect * n**0.5) == pytest.approx(0.81, abs=0.02)


@given(generators, st.integers(1, 9))
def test_agents_share_a_group_exactly_if_they_are_not_apart(rng, n):
    upper = np.triu(rng.random((n, n)) < 0.4, 1)
    found = groups(upper | upper.T)
    for i, j in zip(*np.triu_indices(n), strict=True):
        assert any({i, j} <= set(group) for group in found) != upper[i, j]


@pytest.mark.parametrize("seeds", trial.SEEDS)
@pytest.mark.parametrize("shape", trial.SHAPES)
def test_equal_agents_seldom_get_any_verdict(rng, shape, seeds):
    rates = [trial.false_verdicts(rng, shape, seeds, 2000, rivals) for rivals in (1, 4)]
    assert np.max(rates) < 0.065  # 5%, and three times the simulation's standard error


@pytest.mark.parametrize("seeds", [10, 30])
def test_power_is_that_of_a_paired_t_test(rng, seeds):
    ours, plain = trial.power(rng, seeds, 3 / seeds**0.5, 2000)
    assert 0.4 < plain - 0.05 < ours


@pytest.mark.parametrize(("shape", "least"), [("normal", 0.94), ("skewed (exponential)", 0.9)])
@pytest.mark.parametrize("seeds", trial.SEEDS)
def test_intervals_cover_the_mean(rng, shape, least, seeds):
    assert least < trial.coverage(rng, shape, seeds, 4000)[0] < 0.99


def iqm(sample):
    return sample.iqm(sample.cumulative_weights(sample.weights))


def improvement(first, second):
    return Improvement(first, second).observed()


@given(generators, st.integers(1, 5), st.integers(1, 9))
def test_aggregates_agree_with_their_definitions(rng, matchups, seeds):
    x, y = rng.integers(-2, 7, (2, matchups, seeds)) / 4  # with many ties
    first, second, thresholds = Sample(x), Sample(y), np.arange(-3, 8) / 4
    assert iqm(first) == pytest.approx(scipy.stats.trim_mean(x, 0.25, axis=None))
    assert first.optimality_gap() == pytest.approx(np.maximum(1 - x, 0).mean())
    profile = first.profile(first.cumulative_weights(first.weights), thresholds)
    assert profile == pytest.approx([(x > threshold).mean() for threshold in thresholds])
    wins = scipy.stats.mannwhitneyu(x, y, axis=1, method="asymptotic").statistic
    assert improvement(first, second) == pytest.approx(wins.mean() / seeds**2)


def test_a_matchup_weighs_the_same_however_many_seeds_it_has():
    assert iqm(Sample([np.zeros(36), np.ones(4)])) == pytest.approx(0.5)


@given(generators)
def test_a_failure_never_improves_an_aggregate(rng):
    strata = [rng.normal(size=n) for n in rng.integers(1, 7, 3)]
    rival = Sample([rng.normal(size=4) for _ in strata])
    before = Sample(strata)
    for _ in range(6):
        stratum = strata[rng.integers(3)]
        stratum[rng.integers(len(stratum))] = -np.inf
        after = Sample(strata)
        assert iqm(after) <= iqm(before) + 1e-12
        assert improvement(after, rival) <= improvement(before, rival) + 1e-12
        before = after


def test_the_bootstrap_agrees_with_one_that_draws_runs(rng):
    x, y = rng.normal([[0], [1], [3]], 1, (2, 3, 8))
    found = Bootstrap([Sample(x)], Sample(y), np.array([1.0]), 4000)
    xs, ys = (np.stack([rng.choice(row, (4000, 8)) for row in each], axis=1) for each in (x, y))
    naive = {
        "iqm": scipy.stats.trim_mean(xs.reshape(4000, -1), 0.25, axis=1),
        "improvement": (xs[..., None] > ys[:, :, None]).mean(axis=(1, 2, 3)),
        "profile": (xs > 1).mean(axis=(1, 2)),
    }
    for name, replicates in naive.items():
        expected = np.quantile(replicates, [0.025, 0.975])
        assert getattr(found, name).ravel() == pytest.approx(expected, abs=0.045)
