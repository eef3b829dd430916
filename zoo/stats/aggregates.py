"""Aggregates across matchups, after Agarwal et al. (2021), with a stratified bootstrap.

Each statistic is a function of the runs' weights, so a bootstrap sample is just a new set of
weights. Every matchup has the same weight, whatever its number of seeds. A failed run scores −∞.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from zoo.stats.intervals import LEVEL, Doubles

# The bootstrap repeats until it has resampled about this many runs, within these two bounds.
RESAMPLED_RUNS, MIN_REPEATS, MAX_REPEATS = 30_000_000, 1_000, 5_000
WEIGHTS_PER_BATCH = 60_000  # few enough to stay in the processor's cache
TOLERANCE = 1e-9  # for rounding errors in sums of weights


class Sample:
    """One agent's normalised scores, with one stratum for each matchup."""

    def __init__(self, strata: Sequence[Doubles]) -> None:
        self.strata = [np.sort(stratum) for stratum in strata]
        self.sizes = tuple(map(len, strata))
        self.scores = np.concatenate(self.strata)
        self.order = np.argsort(self.scores)
        self.sorted_scores = self.scores[self.order]
        self.failed = int(np.isneginf(self.scores).sum())
        self.weights = np.repeat(1 / (len(strata) * np.array(self.sizes)), self.sizes)

    def cumulative_weights(self, weights: Doubles) -> Doubles:
        """Return the total weight of the lowest k scores, for k from 0 to all of them."""
        return running_total(np.take(weights, self.order, axis=-1))

    def iqm(self, cumulative_weights: Doubles) -> Doubles:
        """The interquartile mean. Whole runs are trimmed, as in `scipy.stats.trim_mean`."""
        scores, failed = self.sorted_scores, self.failed
        cut = len(scores) // 4 / len(scores)
        kept = np.diff(cumulative_weights.clip(cut, 1 - cut))
        means = kept[..., failed:] @ scores[failed:] / (1 - 2 * cut)
        return np.where(cumulative_weights[..., failed] > cut + TOLERANCE, -np.inf, means)

    def profile(self, cumulative_weights: Doubles, thresholds: Doubles) -> Doubles:
        """The performance profile: the fraction of runs that score above each threshold."""
        at_most = np.searchsorted(self.sorted_scores, thresholds, "right")
        return np.asarray((1 - cumulative_weights[..., at_most]).clip(0, 1))

    def means(self) -> Doubles:
        return np.array([stratum.mean() for stratum in self.strata])

    def optimality_gap(self) -> float:
        return float(1 - self.weights @ self.scores.clip(max=1))


def running_total(weights: Doubles) -> Doubles:
    total = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=total[..., 1:])
    return total


class Improvement:
    """The probability that a run of `first` beats a run of `second` in a random matchup.

    A tie counts half.
    """

    def __init__(self, first: Sample, second: Sample) -> None:
        starts = np.cumsum((0, *second.sizes[:-1]))
        pairs = list(zip(starts, first.strata, second.strata, strict=True))
        self.n_below, self.n_at_most = (
            np.concatenate([at + theirs.searchsorted(ours, side) for at, ours, theirs in pairs])
            for side in ("left", "right")
        )
        self.first, self.second, self.matchups = first, second, len(starts)

    def observed(self) -> float:
        return float(self.probability(self.first.weights, running_total(self.second.weights)))

    def probability(self, weights: Doubles, total: Doubles) -> Doubles:
        """Compute it from the weights of `first` and the running total of those of `second`."""
        sums = (np.vecdot(weights, total.take(at, -1)) for at in (self.n_below, self.n_at_most))
        # The running total includes the earlier matchups, (M − 1) / 2 of M on average. Remove them.
        return np.asarray((sum(sums) * self.matchups - (self.matchups - 1)) / 2).clip(0, 1)


def resample(sizes: tuple[int, ...], count: int, rng: np.random.Generator) -> Doubles:
    """Return the weights of `count` bootstrap samples, each resampled within every stratum."""
    size, start = np.repeat(sizes, sizes), np.repeat(np.cumsum((0, *sizes[:-1])), sizes)
    drawn = (rng.random((count, len(size))) * size).astype(np.int64) + start
    drawn += len(size) * np.arange(count)[:, None]
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return np.asarray(times / (size * len(sizes)))


def repeats_for(n_runs: int) -> int:
    return min(max(RESAMPLED_RUNS // n_runs, MIN_REPEATS), MAX_REPEATS)


class Bootstrap:
    """95% intervals for each sample's IQM, profile and probability of beating `rival`."""

    def __init__(
        self, samples: Sequence[Sample], rival: Sample, thresholds: Doubles, repeats: int
    ) -> None:
        self.samples, self.rival, self.thresholds = samples, rival, thresholds
        self.improvements = [Improvement(sample, rival) for sample in samples]
        rng = np.random.default_rng(0)  # the same runs always give the same board
        batch = max(WEIGHTS_PER_BATCH // max(len(sample.scores) for sample in samples), 1)
        counts = [min(batch, repeats - done) for done in range(0, repeats, batch)]
        batches = [list(self.replicate(count, rng)) for count in counts]
        bounds = np.array(
            [percentiles(np.concatenate(each)) for each in zip(*batches, strict=True)]
        )
        #: Indexed by sample, then by low or high end, then (for profiles) by threshold.
        self.iqm, self.improvement, self.profile = bounds[..., 0], bounds[..., 1], bounds[..., 2:]

    def replicate(self, count: int, rng: np.random.Generator) -> Iterator[Doubles]:
        # Drawing is most of the cost, so samples of one shape share their draws.
        draw = functools.cache(lambda sizes: resample(sizes, count, rng))
        theirs = running_total(resample(self.rival.sizes, count, rng))
        for sample, against_rival in zip(self.samples, self.improvements, strict=True):
            ours = draw(sample.sizes)
            cumulative_weights = sample.cumulative_weights(ours)
            profile = sample.profile(cumulative_weights, self.thresholds)
            yield np.column_stack(
                [sample.iqm(cumulative_weights), against_rival.probability(ours, theirs), profile]
            )


def percentiles(replicates: Doubles) -> Doubles:
    """Return the ends of the 95% percentile interval. Interpolating would turn −∞ into NaN."""
    return np.quantile(replicates, [LEVEL / 2, 1 - LEVEL / 2], axis=0, method="nearest")
