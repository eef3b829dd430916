"""A grid's scores against one of its parameters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zoo.records.matchup import grid_label
from zoo.report.standings import Row, Standings
from zoo.stats.intervals import Doubles, Estimate

WIDE = 30  # the ratio of the extremes from which an axis is logarithmic


@dataclass(frozen=True)
class Sensitivity:
    parameter: str
    #: By the agent and its other values: the label whose look it borrows, its values and scores.
    lines: dict[str, tuple[str, Doubles, Estimate]]

    @property
    def log(self) -> bool:
        values = np.concatenate([xs for _, xs, _ in self.lines.values()])
        return bool(values.min() > 0 and values.max() >= WIDE * values.min())


def sensitivities(table: Standings) -> Iterator[Sensitivity]:
    """One for each parameter that a grid gives several numbers. Only ranked rows are drawn."""
    rows = {row.agent: row for row in table.rows if row.rank and not row.failed}
    points: dict[str, dict[str, list[tuple[float, Row]]]] = defaultdict(lambda: defaultdict(list))
    for each in table.matchup.entries:
        for name, value in each.varied.items():
            if each.label in rows and type(value) in (int, float):
                others = {k: v for k, v in each.varied.items() if k != name}
                line = grid_label(each.family or "", others)
                points[name][line].append((value, rows[each.label]))
    for name, lines in points.items():
        long_enough = [(title, found) for title, found in lines.items() if len(found) > 1]
        drawn = {
            title: (lender.label, *line_of(found))
            for (title, found), lender in zip(long_enough, table.matchup.entries, strict=False)
        }
        if drawn:
            yield Sensitivity(name, drawn)


def line_of(points: list[tuple[float, Row]]) -> tuple[Doubles, Estimate]:
    numbers = [[x, r.mean, r.ci_low, r.ci_high] for x, r in sorted(points, key=lambda p: p[0])]
    values, *band = np.array(numbers, np.float64).T
    return values, Estimate(*band)
