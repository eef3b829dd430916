"""Aggregates across matchups, after Agarwal et al. (2021), with a stratified bootstrap.

Each statistic is a function of the runs' weights, so a bootstrap sample is just other weights.
Each matchup weighs the same, whatever its number of seeds. A failed run scores −∞.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from zoo.stats.intervals import LEVEL, Doubles

BATCH = 60_000  # weights at a time, which stay in the processor's cache
ROUNDING = 1e-9  # of sums of weights


class Sample:
    """One agent's normalised scores, a stratum for each matchup."""

    def __init__(self, strata: Sequence[Doubles]) -> None:
        self.strata = [np.sort(stratum) for stratum in strata]
        self.sizes = tuple(map(len, strata))
        self.scores = np.concatenate(self.strata)
        self.order = np.argsort(self.scores)
        self.rising, self.failed = self.scores[self.order], int(np.isneginf(self.scores).sum())
        self.weights = np.repeat(1 / (len(strata) * np.array(self.sizes)), self.sizes)

    def below(self, weights: Doubles) -> Doubles:
        """The weight of the lowest k scores, for k from 0 to all."""
        return running_total(np.take(weights, self.order, axis=-1))

    def iqm(self, below: Doubles) -> Doubles:
        """The mean of the middle half. Whole runs are trimmed, as `scipy.stats.trim_mean` does."""
        scores, failed = self.rising, self.failed
        cut = len(scores) // 4 / len(scores)
        kept = np.diff(below.clip(cut, 1 - cut))
        means = kept[..., failed:] @ scores[failed:] / (1 - 2 * cut)
        return np.where(below[..., failed] > cut + ROUNDING, -np.inf, means)

    def profile(self, below: Doubles, thresholds: Doubles) -> Doubles:
        """The share of runs that score above each threshold."""
        at_most = np.searchsorted(self.rising, thresholds, "right")
        return np.asarray((1 - below[..., at_most]).clip(0, 1))

    def means(self) -> Doubles:
        return np.array([stratum.mean() for stratum in self.strata])

    def optimality_gap(self) -> float:
        return float(1 - self.weights @ self.scores.clip(max=1))


def running_total(weights: Doubles) -> Doubles:
    total = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=total[..., 1:])
    return total


class Duel:
    """The chance that a run of `first` beats one of `second` in one matchup; a tie counts half."""

    def __init__(self, first: Sample, second: Sample) -> None:
        starts = np.cumsum((0, *second.sizes[:-1]))
        pairs = list(zip(starts, first.strata, second.strata, strict=True))
        self.beaten, self.matched = (
            np.concatenate([at + theirs.searchsorted(ours, side) for at, ours, theirs in pairs])
            for side in ("left", "right")
        )
        self.first, self.second, self.matchups = first, second, len(starts)

    def observed(self) -> float:
        return float(self.chance(self.first.weights, running_total(self.second.weights)))

    def chance(self, weights: Doubles, total: Doubles) -> Doubles:
        """Given the weights of `first`, and the running total of those of `second`."""
        sums = (np.vecdot(weights, total.take(at, -1)) for at in (self.beaten, self.matched))
        # The total also holds all of the earlier matchups, which are (M − 1) / 2 on average.
        return np.asarray((sum(sums) * self.matchups - (self.matchups - 1)) / 2).clip(0, 1)


def resample(sizes: tuple[int, ...], count: int, rng: np.random.Generator) -> Doubles:
    """Weights for `count` bootstrap samples, which draw runs anew within each stratum."""
    size, start = np.repeat(sizes, sizes), np.repeat(np.cumsum((0, *sizes[:-1])), sizes)
    drawn = (rng.random((count, len(size))) * size).astype(np.int64) + start
    drawn += len(size) * np.arange(count)[:, None]
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return np.asarray(times / (size * len(sizes)))


class Bootstrap:
    """95% percentile intervals of each sample's IQM, profile and chance of beating `rival`."""

    def __init__(
        self, samples: Sequence[Sample], rival: Sample, thresholds: Doubles, repeats: int
    ) -> None:
        self.samples, self.rival, self.thresholds = samples, rival, thresholds
        self.duels = [Duel(sample, rival) for sample in samples]
        rng = np.random.default_rng(0)  # the same runs always give the same board
        batch = max(BATCH // max(len(sample.scores) for sample in samples), 1)
        counts = [min(batch, repeats - done) for done in range(0, repeats, batch)]
        batches = [list(self.replicate(count, rng)) for count in counts]
        bounds = np.array(
            [percentiles(np.concatenate(each)) for each in zip(*batches, strict=True)]
        )
        #: By sample, then low and high, then (for profiles) threshold.
        self.iqm, self.chance, self.profile = bounds[..., 0], bounds[..., 1], bounds[..., 2:]

    def replicate(self, count: int, rng: np.random.Generator) -> Iterator[Doubles]:
        # Drawing is most of the cost, so samples of one shape share their draws.
        draw = functools.cache(lambda sizes: resample(sizes, count, rng))
        theirs = running_total(resample(self.rival.sizes, count, rng))
        for sample, duel in zip(self.samples, self.duels, strict=True):
            ours = draw(sample.sizes)
            below = sample.below(ours)
            profile = sample.profile(below, self.thresholds)
            yield np.column_stack([sample.iqm(below), duel.chance(ours, theirs), profile])


def percentiles(replicates: Doubles) -> Doubles:
    """Without interpolating, which −∞ would turn into NaN."""
    return np.quantile(replicates, [LEVEL / 2, 1 - LEVEL / 2], axis=0, method="nearest")
