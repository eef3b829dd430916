"""Means and their intervals. Runs lie along the first axis, and NaN stands for a missing one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit  # scipy.stats takes three times as long to import

Doubles = NDArray[np.float64]

LEVEL = 0.05


class Moments(NamedTuple):
    n: NDArray[np.int64]
    mean: Doubles
    error: Doubles  # of the mean; NaN with fewer than two runs
    skewness: Doubles


class Estimate(NamedTuple):
    """A mean and its 95% interval, which takes at least two runs."""

    mean: Doubles
    low: Doubles
    high: Doubles


@np.errstate(all="ignore")
def moments(scores: ArrayLike) -> Moments:
    values = np.asarray(scores, np.float64)
    known = ~np.isnan(values)
    n = known.sum(axis=0)
    # In units of a power of two, so that no square overflows, and counted from one of the scores,
    # so that equal scores have exactly their mean and no spread.
    unit = np.ldexp(1.0, np.frexp(np.fmax.reduce(np.abs(values), initial=0))[1] - 1)
    origin = np.fmax.reduce(values, initial=-np.inf) / unit
    offsets = np.where(known, values / unit - origin, 0)
    shift = offsets.sum(axis=0) / n
    deviations = (offsets - shift) * known
    squares = deviations * deviations
    variance = squares.sum(axis=0) / n
    skewness = np.where(variance > 0, (squares * deviations).sum(axis=0) / n / variance**1.5, 0)
    return Moments(n, (origin + shift) * unit, np.sqrt(variance / (n - 1)) * unit, skewness)


@np.errstate(all="ignore")
def estimate(scores: ArrayLike, *, symmetric: bool = False) -> Estimate:
    """Student's t interval, stretched towards the longer tail of the scores.

    With skewed scores t misses mostly on that side, by the first term of its Cornish–Fisher
    expansion. The other side is left alone, since a few runs estimate skewness badly.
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
    """The largest share of seeds that could differ, given that `n` of `n` did not."""
    return float(1 - LEVEL ** (1 / n))
