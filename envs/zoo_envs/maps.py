"""The built-in gridworld maps, and the parser of maps that are drawn in text."""

import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FLOOR, WALL, START, GOAL, PIT = ".", "#", "S", "G", "P"
LEGEND = {FLOOR: "floor", WALL: "wall", START: "start", GOAL: "goal", PIT: "pit"}
MAX_CELLS = 1_000_000

LAYOUTS = {
    # Russell and Norvig's 4 × 3 world
    "classic": """
        ...G
        .#.P
        S...
    """,
    # Sutton and Barto's Dyna maze (2018, example 8.1)
    "maze": """
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
    """,
    # The rooms of Sutton, Precup and Singh (1999), from corner to corner
    "four-rooms": """
        S....#.....
        .....#.....
        ...........
        .....#.....
        .....#.....
        #.####.....
        .....###.##
        .....#.....
        .....#.....
        ...........
        .....#....G
    """,
    # A short way between pits, and a long safe way round
    "bridge": """
        .......
        .#PPP#.
        S.....G
        .#PPP#.
    """,
}


def parse(drawing: str | Sequence[str]) -> NDArray[np.str_]:
    """Return the cells of a map, given as one string or as a list of rows. Spaces are ignored."""
    lines = textwrap.dedent(drawing).splitlines() if isinstance(drawing, str) else drawing
    if not isinstance(lines, Sequence) or not all(isinstance(line, str) for line in lines):
        raise ValueError(
            "a map is a block of text or a list of rows; "
            "in a YAML list, quote the rows, as '#' starts a comment"
        )
    rows = [row for line in lines if (row := "".join(line.split()).upper())]
    if sum(map(len, rows)) > MAX_CELLS:
        raise ValueError(f"a map can have at most {MAX_CELLS:,} cells")
    if isinstance(drawing, str) and len(rows) == 1:
        pieces = drawing.split()
        if len(pieces) > 1 and max(map(len, pieces)) > 1:
            raise ValueError("the map's rows were folded into one line; in YAML, write 'map: |'")
    for number, row in enumerate(rows, 1):
        if unknown := [symbol for symbol in row if symbol not in LEGEND]:
            legend = ", ".join(f"'{symbol}' {name}" for symbol, name in LEGEND.items())
            raise ValueError(f"row {number} of the map has a {unknown[0]!r}; use {legend}")
        if len(row) != len(rows[0]):
            raise ValueError(
                f"row {number} of the map has {len(row)} cells, but row 1 has {len(rows[0])}"
            )
    if not any(START in row for row in rows):
        raise ValueError(f"the map has no start; mark at least one cell '{START}'")
    return np.array([list(row) for row in rows])
