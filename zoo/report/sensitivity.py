"""A grid's scores against one of its parameters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zoo.config.manifest import grid_label
from zoo.report.standings import Row, Standings
from zoo.stats.intervals import Doubles, Estimate

WIDE = 30  # the ratio of the extremes from which an axis is logarithmic


@dataclass(frozen=True)
class Sensitivity:
    parameter: str
    #: By the agent and its other values: the label of the first entry, the values and the scores.
    lines: dict[str, tuple[str, Doubles, Estimate]]

    @property
    def log(self) -> bool:
        values = np.concatenate([xs for _, xs, _ in self.lines.values()])
        return bool(values.min() > 0 and values.max() >= WIDE * values.min())


def sensitivities(table: Standings) -> Iterator[Sensitivity]:
    """One for each parameter that a grid gives several numbers. Only ranked rows are drawn."""
    rows = {row.agent: row for row in table.rows if row.rank and not row.failed}
    points: dict[str, dict[str, list[tuple[float, Row]]]] = defaultdict(lambda: defaultdict(list))
    for each in table.contest.contestants:
        for name, value in each.varied.items():
            if each.label in rows and type(value) in (int, float):
                others = {k: v for k, v in each.varied.items() if k != name}
                line = grid_label(each.family or "", others)
                points[name][line].append((value, rows[each.label]))
    for name, lines in points.items():
        if drawn := {title: line_of(found) for title, found in lines.items() if len(found) > 1}:
            yield Sensitivity(name, drawn)


def line_of(points: list[tuple[float, Row]]) -> tuple[str, Doubles, Estimate]:
    points = sorted(points, key=lambda point: point[0])
    numbers = [[value, row.mean, row.ci_low, row.ci_high] for value, row in points]
    values, *band = np.array(numbers, np.float64).T
    return points[0][1].agent, values, Estimate(*band)
