"""Sensitivity curves: the scores of a parameter grid against one of its parameters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zoo.config.parameter_grids import grid_label
from zoo.report.standings import Row, Standings
from zoo.stats.intervals import Doubles, Estimate

LOG_AXIS_RATIO = 30  # the axis is logarithmic if the largest value is this many times the smallest


@dataclass(frozen=True)
class Sensitivity:
    parameter: str
    #: By title (the agent and its other values): a label whose style to use, x values and scores.
    lines: dict[str, tuple[str, Doubles, Estimate]]

    @property
    def log(self) -> bool:
        values = np.concatenate([xs for _, xs, _ in self.lines.values()])
        return bool(values.min() > 0 and values.max() >= LOG_AXIS_RATIO * values.min())


def sensitivities(table: Standings) -> Iterator[Sensitivity]:
    """Yield a chart for each numeric parameter that a grid varies. Only ranked rows are drawn."""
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
            title: (styled_as.label, *line_of(found))
            for (title, found), styled_as in zip(long_enough, table.matchup.entries, strict=False)
        }
        if drawn:
            yield Sensitivity(name, drawn)


def line_of(points: list[tuple[float, Row]]) -> tuple[Doubles, Estimate]:
    numbers = [[x, r.mean, r.ci_low, r.ci_high] for x, r in sorted(points, key=lambda p: p[0])]
    values, *band = np.array(numbers, np.float64).T
    return values, Estimate(*band)
