"""Paired tests between the agents of one matchup."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtr

from zoo.stats.intervals import LEVEL, Doubles, moments

POWER = 0.8
MAX_SEEDS = 10_000  # a difference that needs more seeds than this is treated as none
# With fewer seeds a sign-flip test cannot reach 5%, and with more the t-test is accurate enough.
SIGN_FLIP_SEEDS = range(6, 65)
MAX_EXACT_SEEDS = 12  # up to this many, the sign-flip test tries every pattern of signs


@np.errstate(all="ignore")
def p_values(differences: ArrayLike) -> Doubles:
    """Return each column's two-sided paired t-test, with two safeguards for bimodal scores.

    First, p is at least 2 / 4ⁿ. That is the probability that two equal agents, each solving half of
    its seeds, differ by the same amount on all n seeds, which the t-test would call certain.

    Second, the t-test rejects a little too often on such scores. So a significant result must also
    pass the sign-flip test, which assumes no distribution, if n is in `SIGN_FLIP_SEEDS`.
    """
    values = np.asarray(differences, np.float64)
    n, mean, error, _ = moments(values)
    tails = np.nan_to_num(2 * stdtr(n - 1, -np.abs(mean) / error), nan=1.0)
    found = np.array(np.clip(tails, 2 * 0.25**n, 1.0))
    to_confirm = (found < LEVEL) & (n >= SIGN_FLIP_SEEDS.start) & (n < SIGN_FLIP_SEEDS.stop)
    columns = np.moveaxis(values, 0, -1)[to_confirm]
    flipped = np.array([sign_flip(column[~np.isnan(column)]) for column in columns])
    found[to_confirm] = np.where(flipped < LEVEL, found[to_confirm], flipped)
    return found


def sign_flip(differences: Doubles) -> float:
    """The permutation test's p-value: the fraction of sign patterns with a sum as far from 0."""
    scaled = differences / np.abs(differences).max()
    sums = np.abs(signs(len(scaled)) @ scaled)
    return np.count_nonzero(sums >= abs(scaled.sum()) - 1e-9) / len(sums)


@functools.cache
def signs(n: int) -> Doubles:
    if n <= MAX_EXACT_SEEDS:
        return 1.0 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    return np.random.default_rng(0).choice([-1.0, 1.0], (2**MAX_EXACT_SEEDS, n))


def holm(raw: ArrayLike) -> Doubles:
    """Holm's adjusted p-values along the last axis, which control the family-wise error rate."""
    values = np.asarray(raw, np.float64)
    order = np.argsort(values)
    scaled = np.take_along_axis(values, order, -1) * np.arange(values.shape[-1], 0, -1)
    adjusted = np.empty_like(values)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(scaled, axis=-1).clip(max=1), -1)
    return adjusted


def fewest_seeds(comparisons: int) -> int:
    """Return the fewest seeds with which one of this many comparisons could be significant."""
    return math.floor(math.log(2 * comparisons / LEVEL, 4)) + 1


def seeds_to_settle(differences: ArrayLike, comparisons: int) -> int | None:
    """Estimate the seeds needed to detect the observed difference with 80% power.

    This is the usual normal approximation, plus z² / 2 seeds for having to estimate the variance.
    """
    n, mean, error, _ = (float(each) for each in moments(differences))
    if n < 2 or mean == 0:
        return None
    z = -ndtri(LEVEL / comparisons / 2)
    root = (z + ndtri(POWER)) * math.sqrt(n) * (error / abs(mean))
    if not root < math.sqrt(MAX_SEEDS):
        return None
    return max(math.ceil(root**2 + z**2 / 2), fewest_seeds(comparisons), int(n) + 1)


@np.errstate(over="ignore")
def separated(scores: Doubles) -> NDArray[np.bool_]:
    """Return which pairs of agents differ significantly, with Holm's correction over all pairs.

    `scores` is indexed by seed first and by agent last.
    """
    count = scores.shape[-1]
    raw = [p_values(scores[..., [i]] - scores[..., i + 1 :]) for i in range(count)]
    apart = np.zeros((*scores.shape[1:], count), np.bool_)
    first, second = np.triu_indices(count, 1)
    apart[..., first, second] = holm(np.concatenate(raw, axis=-1)) < LEVEL
    return apart | np.swapaxes(apart, -1, -2)


def groups(apart: NDArray[np.bool_]) -> list[list[int]]:
    """Return groups of agents, such that two agents share a group exactly if not `apart`."""
    found, uncovered = [], ~apart
    while uncovered.any():
        member = np.zeros(len(apart), np.bool_)
        member[np.argwhere(uncovered)[0]] = True
        for candidate in range(len(apart)):
            member[candidate] = not apart[candidate, member].any()
        uncovered[np.ix_(member, member)] = False
        found.append(np.flatnonzero(member).tolist())
    return sorted(found)
