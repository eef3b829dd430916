"""How often the board's intervals and verdicts are right, in seeded simulations.

python benchmarks/statistics_trial.py
"""

import numpy as np
import scipy.stats

from zoo.stats.aggregates import Bootstrap, Sample
from zoo.stats.comparisons import holm, p_values, separated
from zoo.stats.intervals import LEVEL, estimate

SEEDS = (3, 5, 10, 30)
#: How to draw scores, and their true mean.
SHAPES = {
    "normal": (lambda rng, size: rng.normal(size=size), 0.0),
    "two peaks, half solved": (lambda rng, size: two_peaks(rng, size, 0.5), 0.5),
    "two peaks, 80% solved": (lambda rng, size: two_peaks(rng, size, 0.8), 0.8),
    "skewed (exponential)": (lambda rng, size: rng.exponential(size=size), 1.0),
    "skewed (log-normal)": (lambda rng, size: rng.lognormal(size=size), np.exp(0.5)),
}


def two_peaks(rng, size, solved):
    return (rng.random(size) < solved) + rng.normal(0, 0.02, size)


def false_verdicts(rng, shape, seeds, matchups, rivals):
    """The share of matchups of equal agents with any verdict, and with any separated pair."""
    scores = SHAPES[shape][0](rng, (seeds, matchups, 1 + rivals))
    verdicts = holm(p_values(scores[..., 1:] - scores[..., :1])) < LEVEL
    return verdicts.any(axis=1).mean(), separated(scores).any(axis=(1, 2)).mean()


def coverage(rng, shape, seeds, rows):
    """Of the board's interval, and of Student's plain one."""
    draw, truth = SHAPES[shape]
    scores = draw(rng, (seeds, rows))
    intervals = estimate(scores), estimate(scores, symmetric=True)
    return [np.mean((low <= truth) & (truth <= high)) for _, low, high in intervals]


def power(rng, seeds, gap, matchups, rivals=1):
    """The chance of `better` for an agent `gap` deviations ahead, and SciPy's paired t-test's."""
    scores = rng.normal(size=(seeds, matchups, 1 + rivals))
    scores[..., 1] += gap
    differences = scores[..., 1:] - scores[..., :1]
    ahead = differences[..., 0].mean(axis=0) > 0
    plain = scipy.stats.ttest_rel(scores[..., 1], scores[..., 0]).pvalue
    return [np.mean(ahead & (p < LEVEL)) for p in (holm(p_values(differences))[:, 0], plain)]


def iqm_coverage(rng, seeds, boards, matchups=4):
    """Normal scores about evenly spread means, so that the true IQM is the middle."""
    means, hits = np.linspace(0.2, 0.8, matchups)[:, None], 0
    for _ in range(boards):
        sample = Sample(rng.normal(means, 0.2, (matchups, seeds)))
        ((low, high),) = Bootstrap([sample], sample, np.empty(0), 1000).iqm
        hits += low <= 0.5 <= high
    return [hits / boards]


def table(title, rows):
    print(f"\n| {title} | " + " | ".join(f"{n} seeds" for n in SEEDS) + " |")
    print("| :-- |" + " --: |" * len(SEEDS))
    for name, measure in rows:
        cells = (" / ".join(f"{100 * share:.1f}" for share in measure(n)) for n in SEEDS)
        print(f"| {name} | {' | '.join(cells)} |")


def main(trials=20_000):
    rng = np.random.default_rng(0)

    def by_shape(measure):
        return ((shape, lambda n, shape=shape: measure(shape, n)) for shape in SHAPES)

    def wrong(shape, n):
        one, five = (false_verdicts(rng, shape, n, trials, rivals) for rivals in (1, 5))
        return one[0], *five

    table("% false: a verdict of one / any of five / any separated pair", by_shape(wrong))
    table("% covered: zoo / plain t", by_shape(lambda shape, n: coverage(rng, shape, n, trials)))
    gaps = [(0.5, 1), (1.0, 1), (2.0, 1), (1.0, 5)]
    table(
        "% found: zoo / paired t",
        (
            (f"{gap} SD ahead, of {rivals}", lambda n, g=gap, r=rivals: power(rng, n, g, trials, r))
            for gap, rivals in gaps
        ),
    )
    table("% covered", [("IQM over four matchups", lambda n: iqm_coverage(rng, n, trials // 20))])


if __name__ == "__main__":
    main()
