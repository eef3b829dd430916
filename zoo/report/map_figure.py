"""Draws each agent's policy on a gridworld: arrows, over colours for the expected return."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure

from zoo.records.result import Grid, PolicyMap, unpack_map
from zoo.report import styles
from zoo.report.formatting import clipped, decimals, number
from zoo.report.standings import Standings

WIDTH, CELL = 6.4, 0.26  # in inches: the figure's width, and a cell's smallest width
INK = "#1c1d21"
SIGNS = {"G": "★", "P": "✕"}


def policy_figure(table: Standings) -> Figure:
    """Draw the policy of each agent's median seed."""
    assert table.grid is not None
    rows = [row for row in table.rows if table.runs[row.agent].maps]
    height, width = len(table.grid["cells"]), len(table.grid["cells"][0])
    across = max(min(int(WIDTH / (CELL * width)), 3, len(rows)), 1)
    down = math.ceil(len(rows) / across)
    cell = min(WIDTH / across / width, 0.5)
    figure = Figure((WIDTH, down * (cell * height * 0.95 + 0.4) + 0.85))
    figure.suptitle(clipped(table.matchup.name, 60), x=0.01, ha="left", size=10, weight="bold")
    ramp = LinearSegmentedColormap.from_list("values", [styles.LOW, styles.HIGH])
    colours = ScalarMappable(Normalize(*styles.value_range(table)), ramp)
    digits = decimals([row.mean for row in table.rows])
    for i, row in enumerate(rows):
        runs, axes = table.runs[row.agent], figure.add_subplot(down, across, i + 1)
        seed, packed = runs.maps["median"]
        score = number(runs.numbers["final"][runs.seeds.index(seed)], digits)
        facts = "sees the true state" if row.reference else f"seed {seed}"
        title = f"{clipped(row.agent + row.caveat)}\n{score}, {facts}"
        axes.set_title(title, size=8, weight="normal", pad=3)
        draw_map(axes, table.grid, packed, colours)
    bar = figure.colorbar(
        colours, ax=figure.axes, location="bottom", shrink=0.5, aspect=40, pad=0.02
    )
    bar.set_label("the return that the policy gets from a cell", size=8)
    bar.ax.tick_params(labelsize=8)
    return figure


def draw_map(axes: Axes, grid: Grid, packed: PolicyMap, colours: ScalarMappable) -> None:
    probabilities, values = unpack_map(packed)
    symbols, width = "".join(grid["cells"]), len(grid["cells"][0])
    live = [cell for cell in grid["live"] if symbols[cell] not in styles.CELLS]
    fills = np.array([to_rgba(styles.CELLS.get(symbol, "#e4e2dc")) for symbol in symbols])
    fills[live] = colours.to_rgba(values[live])
    inks = np.where(np.asarray(colours.norm(values)) > styles.DARK, "white", INK)
    axes.pcolormesh(fills.reshape(-1, width, 4), edgecolors="white", linewidth=0.5)
    for cell, symbol in enumerate(symbols):
        y, x = divmod(cell, width)
        if symbol in SIGNS:
            axes.text(x + 0.5, y + 0.52, SIGNS[symbol], ha="center", va="center", color=INK)
        elif symbol == "S":
            axes.text(x + 0.06, y + 0.07, "S", va="top", size=5, color=inks[cell])
    for cell, action in np.argwhere(probabilities >= styles.MIN_ARROW_PROBABILITY):
        if cell in live:
            centre = np.array(divmod(cell, width))[::-1] + 0.5
            draw_arrow(axes, centre, grid["moves"][action], probabilities[cell, action], inks[cell])
    axes.set(aspect="equal", ylim=(len(grid["cells"]), 0), xlim=(0, width), anchor="NW")
    axes.set_axis_off()


def draw_arrow(
    axes: Axes, centre: np.ndarray, move: list[int], probability: float, ink: str
) -> None:
    if not any(move):
        axes.plot(*centre, "o", markersize=2 + 4 * probability, color=ink, fillstyle="none")
        return
    ahead = np.array(move[::-1]) / math.hypot(*move)
    corners = np.array(styles.arrow(probability)) @ [ahead, [-ahead[1], ahead[0]]]
    axes.fill(*(centre + corners).T, color=ink, linewidth=0)
