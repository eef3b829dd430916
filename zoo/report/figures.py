"""Draws the page's charts as files for papers. Only this and `map_figure` import Matplotlib."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.report.board import Board
from zoo.report.formatting import clipped, listing
from zoo.report.map_figure import policy_figure
from zoo.report.overall import Ranking
from zoo.report.sensitivity import Sensitivity, sensitivities
from zoo.report.standings import Standings
from zoo.report.styles import Style, styles
from zoo.report.writing_files import atomic_write, file_names
from zoo.stats.intervals import Doubles, Estimate
from zoo.store.database import make_folder

WIDTH = 6.4  # inches
GREY = "#5d6068"
SETTINGS = {
    "text.parse_math": False,  # a label with dollar signs is not a formula
    "text.usetex": False,
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e7e2",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "zoo",  # the same board gives the same files
}
NO_DATE_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

Styles = Mapping[str, Style]


def write_figures(board: Board, folder: Path, suffix: str, axis: str | None) -> Iterator[Path]:
    """Write every figure, and yield its path. `axis` defaults to the unit of each budget."""
    make_folder(folder)
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("once", "Glyph")
        for name, figure in figures(board, axis):
            path = folder / f"{name}.{suffix}"
            with atomic_write(path) as draft:
                figure.savefig(draft, format=suffix, dpi=200, metadata=NO_DATE_METADATA[suffix])
            yield path


def figures(board: Board, axis: str | None) -> Iterator[tuple[str, Figure]]:
    style_of, rankings = styles(board), board.overall.rankings
    titles = ["overall", *(f"overall_{i}" for i in range(2, len(rankings) + 1))]
    for name, ranking in zip(titles, rankings, strict=False):
        yield f"{name}.iqm", iqm_figure(ranking, style_of)
        yield f"{name}.profiles", profiles_figure(ranking, style_of)
        yield f"{name}.improvement", improvement_figure(ranking)
    names = file_names((table.matchup.name for table in board), reserved=titles)
    for table in board:
        name = names[table.matchup.name]
        for part, figure in matchup_figures(table, style_of, axis or table.axis):
            yield f"{name}.{part}", figure


def matchup_figures(table: Standings, style_of: Styles, axis: str) -> Iterator[tuple[str, Figure]]:
    curves = {row.agent: found for row in table.rows if (found := table.runs[row.agent].curves)}
    caveats = {row.agent: row.caveat for row in table.rows}

    def plot(bands: Mapping[str, Estimate], quantity: str, levels: Mapping[str, float]) -> Figure:
        figure, axes = new_figure(table.matchup.name)
        lines = [(k + caveats[k], style_of[k], curves[k].axes[axis], v) for k, v in bands.items()]
        draw_lines(axes, lines, levels)
        axes.set(xlabel=axis, ylabel=clipped(quantity))
        if axis == "seconds":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        return figure

    for series, part, words in (("score", "curves", ""), ("online", "online", " in training")):
        if bands := {k: each.scores[series] for k, each in curves.items() if series in each.scores}:
            yield part, plot(bands, table.matchup.score + words, table.scale.levels)
    if curves:
        yield "seeds", seeds_figure(table, style_of)
    grids = list(sensitivities(table))
    for grid, part in zip(grids, file_names(g.parameter for g in grids).values(), strict=True):
        yield f"by.{part}", sensitivity_figure(table, grid, style_of)
    if table.has_maps:
        yield "policies", policy_figure(table)
    for gauge, part in file_names(name for each in curves.values() for name in each.gauges).items():
        bands = {k: each.gauges[gauge] for k, each in curves.items() if gauge in each.gauges}
        yield f"gauge.{part}", plot(bands, gauge, {})


def new_figure(title: str, height: float = 3.4) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height))
    axes = figure.subplots()
    axes.set_title(clipped(title, 60))
    return figure, axes


def draw_lines(
    axes: Axes,
    lines: Sequence[tuple[str, Style, Doubles, Estimate]],
    levels: Mapping[str, float],
    markers: int = 5,
) -> None:
    """Draw (label, style, xs, estimate) curves with their bands, and a dotted line per level."""
    handles = []
    for i, (_, style, xs, band) in enumerate(lines):
        every, known = -(-len(xs) // markers), ~np.isnan(band.mean)
        handles += axes.plot(
            xs[known],
            band.mean[known],
            color=style.colour,
            linestyle=(0, style.dashes) if style.dashes else "-",
            marker=style.outline,
            markersize=5,
            markeredgewidth=0,
            markevery=(i * every // len(lines), every),
            zorder=3 - i / len(lines),
        )
    for name, value in levels.items():
        axes.axhline(value, color=GREY, linestyle=":", linewidth=0.8)
        lift = -9 if value < max(levels.values()) else 3  # outwards, where curves seldom end
        where = ("axes fraction", "data"), "offset points"
        axes.annotate(
            name, (1, value), (0, lift), *where, ha="right", color=GREY, style="italic", size=8
        )
    axes.margins(y=0.07)
    axes.set_ylim(axes.get_ylim())  # the bands of a few seeds can be far wider than the curves
    for _, style, xs, band in lines:
        axes.fill_between(xs, band.low, band.high, color=style.colour, alpha=0.13, linewidth=0)
    axes.grid()
    labels = [clipped(line[0]) for line in lines]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    if figure := axes.get_figure(root=True):
        figure.set_figheight(max(figure.get_figheight(), 0.8 + 0.18 * len(lines)))


def sensitivity_figure(table: Standings, grid: Sensitivity, style_of: Styles) -> Figure:
    figure, axes = new_figure(table.matchup.name)
    axes.set_xscale("log" if grid.log else "linear")
    axes.xaxis.set_major_formatter("{x:g}")
    lines = [(title, style_of[first], xs, band) for title, (first, xs, band) in grid.lines.items()]
    draw_lines(axes, lines, {}, markers=max(len(line[2]) for line in lines))
    axes.set(xlabel=clipped(grid.parameter), ylabel=table.matchup.metric)
    return figure


def new_strip_figure(
    title: str, labels: Sequence[str], levels: Mapping[str, float]
) -> tuple[Figure, Axes]:
    """Make a figure with one horizontal strip for each label, from the top down."""
    figure, axes = new_figure(title, 1.1 + 0.3 * len(labels))
    axes.set_yticks(range(len(labels)), map(clipped, labels))
    axes.set_ylim(len(labels) - 0.5, -1.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    for i, (name, value) in enumerate(levels.items()):  # staggered, as they can be close
        axes.plot([value, value], [-0.5, len(labels)], color=GREY, linestyle=":", linewidth=0.8)
        axes.text(
            value, -0.6 - 0.4 * (i % 2), name, color=GREY, style="italic", size=8, ha="center"
        )
    axes.margins(x=0.08)
    return figure, axes


def seeds_figure(table: Standings, style_of: Styles) -> Figure:
    rows = [row for row in table.rows if not row.reference]
    labels = [row.agent + row.caveat for row in rows]
    figure, axes = new_strip_figure(table.matchup.name, labels, table.near_levels)
    for y, row in enumerate(rows):
        scores = table.runs[row.agent].numbers[table.matchup.metric]
        spread = np.linspace(-0.3, 0.3, len(scores)) * (len(scores) > 1)
        axes.scatter(scores, y + spread, 16, style_of[row.agent].colour, alpha=0.65, linewidth=0)
        low, mean, high = np.array([row.ci_low, row.mean, row.ci_high], np.float64)
        axes.plot([low, mean, high], [y] * 3, "k|-", linewidth=1, markevery=[1], markersize=10)
    axes.set_xlabel(f"{table.matchup.metric}: each seed, and the mean with its 95% interval")
    return figure


def iqm_figure(ranking: Ranking, style_of: Styles) -> Figure:
    labels = [row.agent + row.caveat for row in ranking.rows]
    figure, axes = new_strip_figure(listing(ranking.matchups), labels, ranking.levels)
    for y, row in enumerate(ranking.rows):
        low, mean, high = np.array([row.ci_low, row.iqm, row.ci_high], np.float64)
        style = style_of[row.agent]
        axes.plot([low, high], [y, y], "k", linewidth=1)
        axes.plot(
            mean, y, color=style.colour, marker=style.outline, markersize=8, markeredgewidth=0
        )
    axes.set_xlabel("IQM of normalised scores, with its 95% interval")
    return figure


def profiles_figure(ranking: Ranking, style_of: Styles) -> Figure:
    figure, axes = new_figure(listing(ranking.matchups))
    pairs = zip(ranking.rows, ranking.profiles, strict=True)
    draw_lines(
        axes,
        [(p.agent + p.caveat, style_of[p.agent], ranking.thresholds, band) for p, band in pairs],
        {},
    )
    axes.set(xlabel="normalised score", ylabel="share of runs above it", ylim=(-0.03, 1.03))
    return figure


def improvement_figure(ranking: Ranking) -> Figure:
    labels = [clipped(row.agent) for row in ranking.rows]
    figure, axes = new_figure(
        "The probability that the row beats the column", 2 + 0.3 * len(labels)
    )
    figure.set_figwidth(max(WIDTH, 2.5 + 0.36 * len(labels)))
    own = np.eye(len(labels), dtype=bool)
    probabilities = np.where(own, np.nan, ranking.improvements)
    axes.pcolormesh(probabilities, cmap="RdBu", vmin=-0.4, vmax=1.4, edgecolors="white")
    for row, column in np.argwhere(~own):
        words = f"{probabilities[row, column]:.2f}"
        axes.text(column + 0.5, row + 0.5, words, ha="center", va="center", size=8)
    middles = np.arange(len(labels)) + 0.5
    axes.set_xticks(middles, labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, labels)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
