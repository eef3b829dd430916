"""One agent's runs in one matchup, boiled down to what a board shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

import numpy as np

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Point, PolicyMap, Result
from zoo.stats.intervals import Doubles, Estimate, estimate

AT_ONCE = 1_000  # runs held as objects, which take ten times the memory of their numbers
FEWEST_POINTS, MOST_POINTS = 10, 200  # that a long curve is thinned to
POINTS_HELD = 2_000_000  # of one agent's runs together
NUMBERS = (
    *("final", "auc", "online", "steps", "episodes", "train_seconds"),
    *("exact", "training_cut", "final_cut", "optimum", "deterministic"),
)
AXES = ("steps", "episodes", "seconds")


class ResultSource(Protocol):
    """A store, or several merged."""

    def matchups(self) -> list[Matchup]: ...

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]: ...


def stream(source: ResultSource, key: str, seeds: Sequence[int]) -> Iterator[dict[int, Result]]:
    for start in range(0, len(seeds), AT_ONCE):
        yield source.results(key, seeds[start : start + AT_ONCE])


@dataclass(frozen=True)
class Curves:
    """Means over the runs that succeeded, point by point."""

    axes: dict[str, Doubles]
    scores: dict[str, Estimate]  # `score`, and `online` where there is one
    gauges: dict[str, Estimate]


@dataclass(frozen=True)
class FailedRun:
    seed: int
    error: str
    log: str | None


@dataclass
class Runs:
    planned: int
    seeds: list[int] = field(default_factory=list)  # of the runs that succeeded
    numbers: dict[str, Doubles] = field(default_factory=dict)  # theirs, with NaN for None
    failures: list[FailedRun] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)  # how many runs said each
    out_of_bounds: Counter[str] = field(default_factory=Counter)
    curves: Curves | None = None
    maps: dict[str, tuple[int, PolicyMap]] = field(default_factory=dict)  # by the seed's place

    def causes(self) -> list[tuple[FailedRun, int]]:
        """The first run with each cause of failure, and their count; the commonest first."""
        first = {each.error: each for each in reversed(self.failures)}
        counts = Counter(each.error for each in self.failures)
        return [(first[error], count) for error, count in counts.most_common()]


def read_runs(source: ResultSource, matchup: Matchup, entry: Entry, seeds: Sequence[int]) -> Runs:
    runs, tracks = Runs(len(seeds)), Tracks(POINTS_HELD // max(len(seeds), 1))
    numbers = [np.empty((0, len(NUMBERS)))]
    for results in stream(source, entry.key, seeds):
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
            tracks.add(list(good.values()))
    runs.numbers = dict(zip(NUMBERS, np.concatenate(numbers).T, strict=True))
    runs.numbers |= {name: without_noise(runs.numbers[name]) for name in ("final", "auc", "online")}
    runs.curves = None if entry.reference else tracks.curves()
    if runs.seeds:
        order = np.argsort(runs.numbers["final"] * goal_sign(matchup), kind="stable")
        places = {"worst": order[0], "median": order[(len(order) - 1) // 2], "best": order[-1]}
        chosen = {name: runs.seeds[i] for name, i in places.items()}
        again = source.results(entry.key, chosen.values())  # rather than hold every run's map
        runs.maps = {k: (seed, m) for k, seed in chosen.items() if (m := again[seed].policy_map)}
    return runs


def without_noise(scores: Doubles) -> Doubles:
    """To 12 digits, as exact scores are. Or the order of a sum could separate equal policies."""
    return np.array([float(f"{score:.12g}") for score in scores.tolist()])


def goal_sign(matchup: Matchup) -> int:
    """What turns a score into one of which more is better."""
    return 1 if matchup.goal == "max" else -1


class Tracks:
    """Gathers curves, batch by batch. Runs with one key have the same number of points."""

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
    most = min(max(most, FEWEST_POINTS), MOST_POINTS)
    return [round(i) for i in np.linspace(0, length - 1, min(length, most)).tolist()]
