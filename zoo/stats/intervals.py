"""Means and confidence intervals. Runs lie along the first axis, and NaN marks a missing run."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit  # scipy.stats takes three times as long to import

Doubles = NDArray[np.float64]

LEVEL = 0.05  # the significance level


class ScoreMoments(NamedTuple):
    n: NDArray[np.int64]
    mean: Doubles
    error: Doubles  # the standard error of the mean; NaN with fewer than two runs
    skewness: Doubles


class Estimate(NamedTuple):
    """A mean and its 95% interval. The interval needs at least two runs."""

    mean: Doubles
    low: Doubles
    high: Doubles


@np.errstate(all="ignore")
def moments(scores: ArrayLike) -> ScoreMoments:
    values = np.asarray(scores, np.float64)
    known = ~np.isnan(values)
    n = known.sum(axis=0)
    # Scores are scaled by a power of two, so that no square overflows. The largest is subtracted,
    # so that equal scores give exactly their own value as the mean, and zero variance.
    unit = np.ldexp(1.0, np.frexp(np.fmax.reduce(np.abs(values), initial=0))[1] - 1)
    origin = np.fmax.reduce(values, initial=-np.inf) / unit
    offsets = np.where(known, values / unit - origin, 0)
    shift = offsets.sum(axis=0) / n
    deviations = (offsets - shift) * known
    squares = deviations * deviations
    variance = squares.sum(axis=0) / n
    skewness = np.where(variance > 0, (squares * deviations).sum(axis=0) / n / variance**1.5, 0)
    return ScoreMoments(n, (origin + shift) * unit, np.sqrt(variance / (n - 1)) * unit, skewness)


@np.errstate(all="ignore")
def estimate(scores: ArrayLike, *, symmetric: bool = False) -> Estimate:
    """Return the mean and Student's t interval, stretched towards the longer tail of the scores.

    With skewed scores, the t interval mostly misses on that side. The stretch is the first term of
    the Cornish–Fisher expansion. The other side is not shortened, because a few runs estimate
    skewness badly.
    """
    n, mean, error, skewness = moments(scores)
    t = stdtrit(n - 1, 1 - LEVEL / 2)
    stretch = 0.0 if symmetric else skewness * (2 * t * t + 1) / (6 * np.sqrt(n))
    return Estimate(
        mean,
        mean - (t - np.minimum(stretch, 0)) * error,
        mean + (t + np.maximum(stretch, 0)) * error,
    )


def unseen_share(n: int) -> float:
    """Bound the fraction of seeds that could score differently, after `n` equal scores (at 95%)."""
    return float(1 - LEVEL ** (1 / n))
