"""The colours, dashes and markers of the page and figures. Colour is never the only cue."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from zoo.records.result import unpack_map
from zoo.report.standings import Standings

# Okabe and Ito's palette, which stays distinct with colour blindness, with a darker yellow and a
# grey for black, so that all of it shows on white and on black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#808088", "#a39a00")
DASHES = ((), (5, 2), (1.5, 1.5), (6, 2, 1.5, 2))  # in line widths
#: Outlines as corners, on a square from -1 to 1 with y upward.
SHAPES = (
    [(0.9 * np.cos(a), 0.9 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 16, endpoint=False)],
    [(-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)],
    [(0, 1), (-1, -0.8), (1, -0.8)],
    [(0, 1.1), (-0.9, 0), (0, -1.1), (0.9, 0)],
    [(0, -1), (-1, 0.8), (1, 0.8)],
    [(r * np.sin(i * np.pi / 5), r * np.cos(i * np.pi / 5)) for i, r in enumerate([1.2, 0.5] * 5)],
    [(1, 0), (-0.8, 1), (-0.8, -1)],
)
# A map's colours: for low and high values, which differ in lightness, and for special cells.
LOW, HIGH = "#fdf3dc", "#14568c"
CELLS = {"#": "#55565c", "G": "#f0e442", "P": "#d55e00"}
DARK = 0.62  # the share of the way from low to high at which arrows turn white
MIN_ARROW_PROBABILITY = 0.05  # a less likely action gets no arrow


class Style(NamedTuple):
    colour: str
    dashes: Sequence[float]
    shape: list[list[float]]

    @property
    def outline(self) -> list[list[float]]:
        return [*self.shape, self.shape[0]]


def arrow(probability: float) -> list[tuple[float, float]]:
    """Return the corners of an arrow that points right, in cell widths from the cell's centre."""
    size = probability**0.5  # so that its area is proportional to the probability
    head, half = min(0.19 * size, 0.16), 0.04 * size
    tail, tip = (-0.28, 0.3) if probability > 0.8 else (0.0, min(0.62 * size, 0.44))
    side = [(tail, half), (tip - 1.4 * head, half), (tip - 1.4 * head, 0.85 * head)]
    return [*side, (tip, 0.0), *((along, -across) for along, across in reversed(side))]


def styles(tables: Iterable[Standings]) -> dict[str, Style]:
    """Give each agent one style for the whole board, unlike that of any agent that it meets."""
    used_by_matchup: dict[str, list[set[int]]] = defaultdict(list)
    for table in tables:
        used: set[int] = set()
        for each in table.matchup.entries:
            if not each.reference:
                used_by_matchup[each.label].append(used)
    found = {}
    for label, matchups in used_by_matchup.items():
        taken = set[int]().union(*matchups)
        i = next(i for i in count() if i not in taken)
        for used in matchups:
            used.add(i)
        shape = np.round(SHAPES[i % len(SHAPES)], 2).tolist()
        found[label] = Style(
            COLOURS[i % len(COLOURS)], DASHES[i // len(COLOURS) % len(DASHES)], shape
        )
    return found


def value_range(table: Standings) -> tuple[float, float]:
    """Return the range of the maps' colours. It omits the worst values, which would swamp it."""
    assert table.grid is not None
    maps = [runs.maps["median"][1] for runs in table.runs.values() if runs.maps]
    values = np.concatenate([unpack_map(each)[1][table.grid["live"]] for each in maps])
    low, high = float(np.quantile(values, 0.05)), float(values.max())
    if (floor := table.scale.floor) is not None and low < floor < high:
        low = floor
    return (low, high) if low < high else (high - max(abs(high), 1), high)
