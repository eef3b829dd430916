"""Intervals and paired tests. The unit is always the run, never the episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtr, stdtrit  # scipy.stats takes three times as long to import

LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% Student's t interval, which takes at least two runs."""

    mean: float
    low: float | None
    high: float | None


def mean_and_error(scores: Sequence[float]) -> tuple[float, float]:
    if min(scores) == max(scores):
        return scores[0], 0.0
    mean, n = fmean(scores), len(scores)
    return mean, math.hypot(*(score - mean for score in scores)) / math.sqrt(n * (n - 1))


def estimate(scores: Sequence[float]) -> Estimate:
    mean, error = mean_and_error(scores)
    if len(scores) < 2:
        return Estimate(mean, None, None)
    margin = float(stdtrit(len(scores) - 1, 1 - LEVEL / 2)) * error
    return Estimate(mean, mean - margin, mean + margin)


def p_value(differences: Sequence[float]) -> float:
    """The two-sided paired t-test, with a floor of 2 / 4ⁿ.

    Scores often have two peaks, solved and not. Two equal agents that each solve half their seeds
    differ by the same amount on all n with chance 2 / 4ⁿ, and t would call that certain.
    """
    mean, error = mean_and_error(differences)
    if len(differences) < 2 or mean == 0:
        return 1.0
    tails = 2 * float(stdtr(len(differences) - 1, -abs(mean) / error)) if error else 0.0
    return max(tails, 2 * 0.25 ** len(differences))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, which bound the chance of any false verdict among them."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for passed, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min((len(p_values) - passed) * p_values[i], 1.0))
        adjusted[i] = highest
    return adjusted


def seeds_needed(comparisons: int) -> int:
    """The fewest seeds at which any of so many comparisons could get a verdict."""
    return math.floor(math.log(2 * comparisons / LEVEL, 4)) + 1
