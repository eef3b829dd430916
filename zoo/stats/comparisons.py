"""Paired tests between the agents of one matchup."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtr

from zoo.stats.intervals import LEVEL, Doubles, moments

POWER = 0.8
MOST_SEEDS = 10_000  # beyond which a difference is as good as none
FLIPPED = range(6, 65)  # seeds: with fewer no sign-flip test reaches 5%, and with more t suffices
PATTERN_BITS = 12  # up to so many seeds, every pattern of signs is tried


@np.errstate(all="ignore")
def p_values(differences: ArrayLike) -> Doubles:
    """The two-sided paired t-test of each column, with two guards for scores with two peaks.

    Two equal agents that each solve half their seeds differ by the same amount on all n with chance
    2 / 4ⁿ, and t would call that certain, so that is a floor. And since t is a little too eager on
    such scores, the sign-flip test, which assumes no shape, must also pass where it can.
    """
    values = np.asarray(differences, np.float64)
    n, mean, error, _ = moments(values)
    tails = np.nan_to_num(2 * stdtr(n - 1, -np.abs(mean) / error), nan=1.0)
    found = np.array(np.clip(tails, 2 * 0.25**n, 1.0))
    doubted = (found < LEVEL) & (n >= FLIPPED.start) & (n < FLIPPED.stop)
    columns = np.moveaxis(values, 0, -1)[doubted]
    flipped = np.array([sign_flip(column[~np.isnan(column)]) for column in columns])
    found[doubted] = np.where(flipped < LEVEL, found[doubted], flipped)
    return found


def sign_flip(differences: Doubles) -> float:
    """The share of ways to sign the differences whose sum is at least as far from 0."""
    scaled = differences / np.abs(differences).max()
    sums = np.abs(signs(len(scaled)) @ scaled)
    return np.count_nonzero(sums >= abs(scaled.sum()) - 1e-9) / len(sums)


@functools.cache
def signs(n: int) -> Doubles:
    if n <= PATTERN_BITS:
        return 1.0 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    return np.random.default_rng(0).choice([-1.0, 1.0], (2**PATTERN_BITS, n))


def holm(raw: ArrayLike) -> Doubles:
    """Holm's adjusted p-values along the last axis, which bound the chance of any false verdict."""
    values = np.asarray(raw, np.float64)
    order = np.argsort(values)
    scaled = np.take_along_axis(values, order, -1) * np.arange(values.shape[-1], 0, -1)
    adjusted = np.empty_like(values)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(scaled, axis=-1).clip(max=1), -1)
    return adjusted


def fewest_seeds(comparisons: int) -> int:
    """Below this, none of so many comparisons could get a verdict."""
    return math.floor(math.log(2 * comparisons / LEVEL, 4)) + 1


def seeds_to_settle(differences: ArrayLike, comparisons: int) -> int | None:
    """About how many seeds would give a verdict four times in five, if the difference is as seen.

    The usual normal approximation, with z² / 2 more seeds for having to estimate the variance.
    """
    n, mean, error, _ = (float(each) for each in moments(differences))
    if n < 2 or mean == 0:
        return None
    z = -ndtri(LEVEL / comparisons / 2)
    root = (z + ndtri(POWER)) * math.sqrt(n) * (error / abs(mean))
    if not root < math.sqrt(MOST_SEEDS):
        return None
    return max(math.ceil(root**2 + z**2 / 2), fewest_seeds(comparisons), int(n) + 1)


@np.errstate(over="ignore")
def separated(scores: Doubles) -> NDArray[np.bool_]:
    """Which pairs of agents differ, with Holm's correction over all pairs.

    `scores` is indexed by seed first and by agent last.
    """
    count = scores.shape[-1]
    raw = [p_values(scores[..., [i]] - scores[..., i + 1 :]) for i in range(count)]
    apart = np.zeros((*scores.shape[1:], count), np.bool_)
    first, second = np.triu_indices(count, 1)
    apart[..., first, second] = holm(np.concatenate(raw, axis=-1)) < LEVEL
    return apart | np.swapaxes(apart, -1, -2)


def groups(apart: NDArray[np.bool_]) -> list[list[int]]:
    """Sets of agents, such that two agents share one exactly if they are not `apart`."""
    found, uncovered = [], ~apart
    while uncovered.any():
        member = np.zeros(len(apart), np.bool_)
        member[np.argwhere(uncovered)[0]] = True
        for candidate in range(len(apart)):
            member[candidate] = not apart[candidate, member].any()
        uncovered[np.ix_(member, member)] = False
        found.append(np.flatnonzero(member).tolist())
    return sorted(found)
