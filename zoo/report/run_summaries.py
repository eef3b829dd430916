"""Reduces one entry's runs in a matchup to the numbers, curves and maps that a board shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

import numpy as np

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Point, PolicyMap, Result
from zoo.stats.intervals import Doubles, Estimate, estimate

RUNS_PER_BATCH = 1_000  # a `Result` takes ten times the memory of its numbers
MIN_POINTS, MAX_POINTS = 10, 200  # the bounds on the length that a long curve is thinned to
MAX_POINTS_HELD = 2_000_000  # over all the curves of one entry
NUMBERS = (
    *("final", "auc", "online", "steps", "episodes", "train_seconds"),
    *("exact", "training_cut", "final_cut", "optimum", "deterministic"),
)
AXES = ("steps", "episodes", "seconds")


class ResultSource(Protocol):
    """Where results are read from: one store, or several merged."""

    def matchups(self) -> list[Matchup]: ...

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]: ...


def result_batches(
    source: ResultSource, key: str, seeds: Sequence[int]
) -> Iterator[dict[int, Result]]:
    for start in range(0, len(seeds), RUNS_PER_BATCH):
        yield source.results(key, seeds[start : start + RUNS_PER_BATCH])


@dataclass(frozen=True)
class Curves:
    """Learning curves, averaged point by point over the runs that succeeded."""

    axes: dict[str, Doubles]
    scores: dict[str, Estimate]  # `score`, and `online` where there is one
    gauges: dict[str, Estimate]


@dataclass(frozen=True)
class FailedRun:
    seed: int
    error: str
    log: str | None


@dataclass
class RunSummary:
    """What a board needs from one entry's runs."""

    planned: int
    seeds: list[int] = field(default_factory=list)  # of the runs that succeeded
    numbers: dict[str, Doubles] = field(default_factory=dict)  # by field, then run; NaN for None
    failures: list[FailedRun] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)  # runs, by the reason given
    out_of_bounds: Counter[str] = field(default_factory=Counter)
    curves: Curves | None = None
    maps: dict[str, tuple[int, PolicyMap]] = field(default_factory=dict)  # worst, median and best

    def causes(self) -> list[tuple[FailedRun, int]]:
        """Return the first run and the count for each cause of failure, the commonest first."""
        first = {each.error: each for each in reversed(self.failures)}
        counts = Counter(each.error for each in self.failures)
        return [(first[error], count) for error, count in counts.most_common()]


def read_runs(
    source: ResultSource, matchup: Matchup, entry: Entry, seeds: Sequence[int]
) -> RunSummary:
    runs, collector = RunSummary(len(seeds)), CurveCollector(MAX_POINTS_HELD // max(len(seeds), 1))
    numbers = [np.empty((0, len(NUMBERS)))]
    for results in result_batches(source, entry.key, seeds):
        good = {seed: result for seed, result in results.items() if result.status == "ok"}
        runs.failures += [
            FailedRun(seed, result.error or "no cause was given", result.log)
            for seed, result in results.items()
            if seed not in good
        ]
        if good:
            runs.seeds += good
            rows = [[getattr(result, name) for name in NUMBERS] for result in good.values()]
            numbers.append(np.array(rows, np.float64))
            runs.set_aside.update(filter(None, (each.set_aside for each in good.values())))
            runs.out_of_bounds.update(filter(None, (each.out_of_bounds for each in good.values())))
            collector.add(list(good.values()))
    runs.numbers = dict(zip(NUMBERS, np.concatenate(numbers).T, strict=True))
    runs.numbers |= {name: rounded(runs.numbers[name]) for name in ("final", "auc", "online")}
    runs.curves = None if entry.reference else collector.curves()
    if runs.seeds:
        order = np.argsort(runs.numbers["final"] * goal_sign(matchup), kind="stable")
        indices = {"worst": order[0], "median": order[(len(order) - 1) // 2], "best": order[-1]}
        chosen = {name: runs.seeds[i] for name, i in indices.items()}
        again = source.results(entry.key, chosen.values())  # rather than hold every run's map
        runs.maps = {k: (seed, m) for k, seed in chosen.items() if (m := again[seed].policy_map)}
    return runs


def rounded(scores: Doubles) -> Doubles:
    """Round to 12 digits, like exact scores, so rounding errors cannot separate equal policies."""
    return np.array([float(f"{score:.12g}") for score in scores.tolist()])


def goal_sign(matchup: Matchup) -> int:
    """Return 1 or -1, whichever makes a higher score better when multiplied by it."""
    return 1 if matchup.goal == "max" else -1


class CurveCollector:
    """Collects curves batch by batch. All runs of one key have the same number of points."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.points: list[Doubles] = []
        self.gauges: dict[str, list[Doubles]] = defaultdict(list)

    def add(self, results: Sequence[Result]) -> None:
        length = len(results[0].curve)
        kept = thinned(length, self.most)
        flat = chain.from_iterable(chain.from_iterable(result.curve for result in results))
        shape = len(results), length, len(Point._fields)
        self.points.append(np.fromiter(flat, np.float64).reshape(shape)[:, kept])
        for name in dict.fromkeys(name for result in results for name in result.gauges):
            rows = [result.gauges[name] for result in results if name in result.gauges]
            self.gauges[name].append(np.array(rows, np.float64)[:, kept])

    def curves(self) -> Curves | None:
        if not self.points or not self.points[0].size:
            return None
        columns = {
            name: np.concatenate([batch[..., i] for batch in self.points])
            for i, name in enumerate(Point._fields)
        }
        axes = {name: columns.pop(name).mean(axis=0) for name in AXES}
        return Curves(
            axes,
            {name: estimate(each) for name, each in columns.items() if not np.isnan(each).all()},
            {name: estimate(np.concatenate(each)) for name, each in self.gauges.items()},
        )


def thinned(length: int, most: int) -> list[int]:
    """Evenly spaced indices, with the first and the last among them."""
    most = min(max(most, MIN_POINTS), MAX_POINTS)
    return [round(i) for i in np.linspace(0, length - 1, min(length, most)).tolist()]
