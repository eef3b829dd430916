"""Computes a matchup's standings: each entry's statistics, rank and verdict."""

import math
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Grid
from zoo.report.formatting import decimals
from zoo.report.merging import seeds_of
from zoo.report.normalisation import ScoreScale, read_scale
from zoo.report.run_summaries import ResultSource, RunSummary, goal_sign, read_runs
from zoo.stats import comparisons
from zoo.stats.intervals import LEVEL, Doubles, estimate, moments

MAX_GROUPED = 50  # with more agents, testing every pair would be slow and separate none


@dataclass
class Row:
    """One entry's line in the standings. Its fields are exported as JSON and CSV."""

    agent: str
    rank: int | None = None
    mean: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    median: float | None = None
    worst: float | None = None
    worst_seed: int | None = None
    normalised: float | None = None  # the mean, on the matchup's scale
    runs: int = 0  # that succeeded
    failed: int = 0
    missing: int = 0  # not yet run
    verdict: str | None = None
    pairs: int | None = None  # the seeds that it shares with the baseline
    difference: float | None = None  # from the baseline, over those seeds
    difference_low: float | None = None
    difference_high: float | None = None
    p_value: float | None = None  # after Holm's correction
    seeds_to_settle: int | None = None
    group: str | None = None  # agents that share a letter are not separated
    auc: float | None = None
    train_seconds: float | None = None
    exact: bool = False
    cut: float | None = None  # the fraction of the scored episodes that were truncated
    reference: bool = False
    unmasked: bool = False  # it ignores the matchup's action masks, so is not ranked
    stale: str | None = None
    errors: list[str] = field(default_factory=list)
    note: str | None = None  # the agent's own description of its settings

    @property
    def is_rankable(self) -> bool:
        """An unfinished row is not ranked, because the first runs to finish are a biased sample."""
        return not (self.reference or self.unmasked or self.missing)

    @property
    def is_comparable(self) -> bool:
        """Whether the row can be tested against others. Failures would leave a biased sample."""
        return self.is_rankable and self.mean is not None and not (self.failed or self.stale)

    @property
    def letters(self) -> set[str]:
        """The names of the groups that the row is in."""
        return set(re.findall(r"\D\d*", self.group or ""))

    @property
    def caveat(self) -> str:
        """The warning that follows the row's label in a chart, which has no room for notes."""
        caveats = {"stale": self.stale, "unfinished": self.missing, "unmasked": self.unmasked}
        caveats[f"{self.failed} failed"] = self.failed
        words = ", ".join(word for word, applies in caveats.items() if applies)
        return f" ({words})" if words else ""


@dataclass(frozen=True)
class Standings:
    matchup: Matchup
    scale: ScoreScale
    rows: list[Row]
    runs: dict[str, RunSummary]  # by label

    @property
    def optimum(self) -> float | None:
        return self.scale.optimum

    @property
    def grid(self) -> Grid | None:
        return self.scale.grid

    @property
    def near_levels(self) -> dict[str, float]:
        """The scale's levels, except any so distant that a chart would squash the seeds' scores."""
        every = (runs.numbers[self.matchup.metric] for runs in self.runs.values())
        scores = np.concatenate([np.empty(0), *every])
        known = scores[~np.isnan(scores)].tolist() or [0.0]
        low, high = min(known), max(known)
        reach = 2 * (high - low) or math.inf
        return {k: v for k, v in self.scale.levels.items() if low - reach <= v <= high + reach}

    @property
    def digits(self) -> int:
        """The decimals needed to show a typical score and every significant difference."""
        significant = [row.difference for row in self.rows if row.verdict in ("better", "worse")]
        finest = min((abs(each) for each in significant if each), default=1.0)
        return max(decimals([row.mean for row in self.rows]), -math.floor(math.log10(finest)))

    @property
    def has_maps(self) -> bool:
        return self.grid is not None and any(runs.maps for runs in self.runs.values())

    @property
    def axis(self) -> str:
        """The default x-axis of the learning curves."""
        return "episodes" if self.matchup.unit == "episodes" else "steps"


def standings(source: ResultSource, matchup: Matchup) -> Standings:
    runs = {
        each.label: read_runs(source, matchup, each, seeds_of(source, matchup, each))
        for each in matchup.entries
    }
    scale = read_scale(source, matchup, runs)
    rows = [summarise(matchup, each, runs[each.label], scale) for each in matchup.entries]
    rows = ranked(rows, goal_sign(matchup))
    comparable = [row for row in rows if row.is_comparable]
    scores = by_seed(matchup, [runs[row.agent] for row in comparable])
    compare_with_baseline(comparable, scores, matchup)
    if 1 < len(comparable) <= MAX_GROUPED:
        assign_groups(comparable, scores)
    return Standings(matchup, scale, rows, runs)


def finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def summarise(matchup: Matchup, entry: Entry, runs: RunSummary, scale: ScoreScale) -> Row:
    numbers, online = runs.numbers, matchup.metric == "online"
    row = Row(
        entry.label,
        runs=len(runs.seeds),
        failed=len(runs.failures),
        missing=runs.planned - len(runs.seeds) - len(runs.failures),
        exact=bool(runs.seeds) and not online and bool(numbers["exact"].all()),
        reference=entry.reference,
        unmasked=entry.unmasked,
        stale=entry.stale,
        errors=error_notes(matchup, entry, runs),
        note=entry.note,
    )
    averaged = ("auc", "train_seconds", "training_cut" if online else "final_cut")
    means = moments(np.column_stack([numbers[name] for name in averaged])).mean
    row.auc, row.train_seconds, row.cut = map(finite, means)
    scores = numbers[matchup.metric]
    if len(scores) and not np.isnan(scores).any():
        mean, low, high = estimate(scores)
        if row.exact and scale.optimum is not None and mean <= scale.optimum:
            high = np.minimum(high, scale.optimum)  # no expected return can exceed it
        row.mean, row.ci_low, row.ci_high = map(finite, (mean, low, high))
        worst = int(np.argmin(scores * goal_sign(matchup)))
        row.worst, row.worst_seed = float(scores[worst]), runs.seeds[worst]
        row.median = 2 * float(np.median(scores / 2))  # halved, or a sum could overflow
        row.normalised = (
            None if scale.why_unusable or row.unmasked else finite(scale.normalise(mean))
        )
    return row


def error_notes(matchup: Matchup, entry: Entry, runs: RunSummary) -> list[str]:
    found = [
        f"{count} failed: {first.error}" + (f" ({first.log})" if first.log else "")
        for first, count in runs.causes()[:3]
    ]
    spent = runs.numbers["episodes" if matchup.unit == "episodes" else "steps"]
    if not entry.reference and len(short := spent[spent < matchup.budget]):
        found.append(f"{len(short)} stopped early, one after {short.min():,.0f} {matchup.unit}")
    if unscored := np.isnan(runs.numbers[matchup.metric]).sum():
        found.append(f"{unscored} have no online score, as they trained for no whole episode")
    return found


def ranked(rows: list[Row], sign: int) -> list[Row]:
    """Sort and rank the rows: references first, then by fewest failures, by mean and by auc."""

    def sort_key(row: Row) -> tuple[float, ...]:
        scores = (float(f"{-sign * (score or 0):.12g}") for score in (row.mean, row.auc))
        return (not row.reference, not row.is_rankable, row.mean is None, row.failed, *scores)

    rows = sorted(rows, key=sort_key)
    ranks: dict[tuple[float, ...], int] = {}
    rankable = [row for row in rows if row.is_rankable and row.mean is not None]
    for rank, row in enumerate(rankable, 1):
        row.rank = ranks.setdefault(sort_key(row), rank)
    return rows


def by_seed(matchup: Matchup, columns: Sequence[RunSummary]) -> Doubles:
    """Return the scores as a seeds × entries array, with NaN where an entry has no run."""
    position = {seed: i for i, seed in enumerate(matchup.seeds)}
    scores = np.full((len(position), len(columns)), np.nan)
    for column, runs in enumerate(columns):
        scores[[position[seed] for seed in runs.seeds], column] = runs.numbers[matchup.metric]
    return scores


@np.errstate(over="ignore")
def compare_with_baseline(rows: list[Row], scores: Doubles, matchup: Matchup) -> None:
    """Fill in each row's difference from the baseline and its verdict, from a paired test."""
    labels = [row.agent for row in rows]
    if matchup.baseline not in labels:
        return
    differences = scores - scores[:, [labels.index(matchup.baseline)]]
    paired = [not np.isnan(column).all() for column in differences.T]
    for row in (row for row, shares in zip(rows, paired, strict=True) if not shares):
        row.errors.append("shares no seed with the baseline, so has no verdict")
    tested = [i for i, label in enumerate(labels) if paired[i] and label != matchup.baseline]
    differences = differences[:, tested]
    sizes = np.transpose(estimate(differences, symmetric=True))
    adjusted = comparisons.holm(comparisons.p_values(differences))
    for i, column, size, p_value in zip(tested, differences.T, sizes, adjusted, strict=True):
        row = rows[i]
        row.difference, row.difference_low, row.difference_high = map(finite, size)
        row.pairs, row.p_value = int((~np.isnan(column)).sum()), float(p_value)
        if p_value < LEVEL:
            row.verdict = "better" if goal_sign(matchup) * size[0] > 0 else "worse"
        else:
            row.verdict = "not separated"
            row.seeds_to_settle = comparisons.seeds_to_settle(column, len(tested))


def assign_groups(rows: list[Row], scores: Doubles) -> None:
    """Give the rows letters, so that two rows share one unless they differ significantly."""
    found = comparisons.groups(comparisons.separated(scores))
    for number, members in enumerate(found):
        cycle, letter = divmod(number, 26)
        for row in (rows[i] for i in members):
            row.group = f"{row.group or ''}{string.ascii_lowercase[letter]}{cycle or ''}"
