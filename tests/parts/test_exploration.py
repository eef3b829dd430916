import numpy as np
import pytest
from scipy import special, stats

from zoo.parts import exploration

VALUES = np.array([1.0, 3.0, -2.0, 3.0])


def assert_drawn_from(draw, expected):
    counts = np.bincount([draw() for _ in range(4000)], minlength=len(expected))
    possible = np.array(expected) > 0
    assert not counts[~possible].any()
    assert stats.chisquare(counts[possible], 4000 * np.array(expected)[possible]).pvalue > 1e-3


def test_greedy_shares_ties_equally(rng):
    assert_drawn_from(lambda: exploration.greedy(VALUES, rng), [0, 0.5, 0, 0.5])
    assert exploration.greedy_probabilities(VALUES).tolist() == [0, 0.5, 0, 0.5]


def test_the_expected_value_of_an_epsilon_greedy_action():
    expected = VALUES @ [0.1, 0.4, 0.1, 0.4]
    assert exploration.epsilon_greedy_value(VALUES, 0.4) == pytest.approx(expected)
    masked = np.array([1, 3, -np.inf])
    assert exploration.epsilon_greedy_value(masked, 0.4) == pytest.approx(0.2 * 1 + 0.8 * 3)


def test_sample_never_takes_an_impossible_action(rng):
    short = np.array([0, 0.25, 0.25, 0])  # what rounding leaves over goes to the last possible
    assert_drawn_from(lambda: exploration.sample(short, rng), [0, 0.25, 0.75, 0])


def test_softmax_survives_large_preferences():
    result = exploration.softmax(VALUES + 1e4, np.empty(4))
    np.testing.assert_allclose(result, special.softmax(VALUES))


def test_greedy_stays_in_range_on_diverged_values(rng):
    assert exploration.greedy(np.full(3, np.nan), rng) in range(3)
