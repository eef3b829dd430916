"""Renders the board as one HTML file. Tables are plain HTML, and a script draws the charts."""

import json
from collections.abc import Mapping
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from zoo.report import styles
from zoo.report.board import Board
from zoo.report.formatting import counted, listing, number, printable
from zoo.report.overall import Ranking
from zoo.report.run_summaries import thinned
from zoo.report.sensitivity import Sensitivity, sensitivities
from zoo.report.standings import Row, Standings
from zoo.report.table_layout import TEXT_COLUMNS, lay_out, lay_out_rankings
from zoo.stats.intervals import Estimate

# These limits keep a large board's page small. Curves are thinned to fit the first, and beyond the
# second, only the median seed's policy map is included.
MAX_TOTAL_POINTS, MAX_TOTAL_CELLS = 72_000, 100_000
RUN_COLUMNS = ("final", "auc", "online", "steps", "train_seconds")


def page(board: Board) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"printable": printable, "setting": setting}
    looks, rankings = styles.styles(board), board.overall.rankings
    rows = [row for table in board for row in table.rows]
    totals = [counted(len(board), "matchup"), counted(len({row.agent for row in rows}), "agent")]
    totals.append(counted(sum(row.runs + row.failed for row in rows), "run"))
    return environment.get_template("page.html").render(
        totals=totals,
        failed=sum(row.failed for row in rows),
        missing=sum(row.missing for row in rows),
        notes=board.notes,
        rankings=list(zip(rankings, lay_out_rankings(rankings), strict=True)),
        matchups=[(table, lay_out(table), printable(headline(table))) for table in board],
        text_columns=TEXT_COLUMNS,
        data=page_data(board, looks),
    )


def setting(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def headline(table: Standings) -> str:
    """Summarise a matchup in a sentence or two, claiming no more than the statistical tests do."""
    if any(row.missing for row in table.rows):
        return "Some runs are still to come."
    ranked = [row for row in table.rows if row.rank]
    if len(ranked) < 2:
        return ""
    first, digits = ranked[0], table.digits
    baseline = f"the baseline, {table.matchup.baseline}"
    leads = first.agent == table.matchup.baseline
    words = f"The baseline, {first.agent}," if leads else first.agent
    words += f" ranks first with {number(first.mean, digits)}"
    if tied := [row.agent for row in ranked[1:] if first.letters & row.letters]:
        words += f", but these seeds do not separate it from {listing(tied)}"
    elif all(row.group for row in ranked):
        words += ", and is separated from every other agent"
    if leads or not any(row.verdict for row in ranked):
        return f"{words}."
    better = [row.agent for row in ranked if row.verdict == "better"]
    if not better:
        return f"{words}. No agent is shown to beat {baseline}."
    winners = "It alone" if better == [first.agent] else listing(better)
    return f"{words}. {winners} {'beat' if better[1:] else 'beats'} {baseline}."


def rounded_list(values: ArrayLike) -> Any:
    """Return lists for JSON, rounded to six digits of the largest value, with None for NaN."""
    array = np.asarray(values, np.float64)
    known = np.isfinite(array)
    largest = np.abs(array).max(initial=0, where=known)
    if 1e-15 < largest < 1e15:
        array = array.round(max(5 - int(np.floor(np.log10(largest))), 0))
    if known.all() and largest < 1e15 and (array == array.round()).all():
        return array.astype(np.int64).tolist()
    return np.where(known, array.astype(object), np.array(None)).tolist()


def page_data(board: Board, looks: Mapping[str, styles.Style]) -> dict[str, Any]:
    curves = [runs.curves for table in board for runs in table.runs.values() if runs.curves]
    series = sum(len(each.scores) + len(each.gauges) for each in curves)
    points = MAX_TOTAL_POINTS // max(series, 1)
    cells = sum(
        len(table.rows) * len("".join(table.grid["cells"])) for table in board if table.grid
    )
    return {
        "looks": [[printable(label), *look] for label, look in looks.items()],
        "colours": {"low": styles.LOW, "high": styles.HIGH, "cells": styles.CELLS},
        "faintest": styles.MIN_ARROW_PROBABILITY,
        "dark": styles.DARK,
        "arrows": np.round([styles.arrow(i / 20) for i in range(21)], 3).tolist(),
        "rankings": list(map(ranking_data, board.overall.rankings)),
        "matchups": [matchup_data(table, points, cells <= MAX_TOTAL_CELLS) for table in board],
    }


def ranking_data(ranking: Ranking) -> dict[str, Any]:
    agents = [
        {
            "label": printable(row.agent),
            "caveat": row.caveat,
            "estimate": [row.iqm, row.ci_low, row.ci_high],
            "profile": rounded_list(np.round(profile, 3)),
        }
        for row, profile in zip(ranking.rows, ranking.profiles, strict=True)
    ]
    return {
        "thresholds": rounded_list(ranking.thresholds),
        "levels": list(ranking.levels.items()),
        "agents": agents,
    }


def sensitivity_data(grid: Sensitivity) -> dict[str, Any]:
    lines = [
        {
            "label": printable(first),
            "title": printable(title),
            "xs": xs.tolist(),
            "band": rounded_list(band),
        }
        for title, (first, xs, band) in grid.lines.items()
    ]
    return {"parameter": printable(grid.parameter), "log": grid.log, "lines": lines}


def matchup_data(table: Standings, points: int, every_map: bool) -> dict[str, Any]:
    matchup = table.matchup
    return {
        "metric": matchup.metric,
        "score": printable(matchup.score),
        "axis": table.axis,
        "levels": list(table.scale.levels.items()),
        "nearLevels": list(table.near_levels.items()),
        "grid": {**table.grid, "range": styles.value_range(table)}
        if table.grid and table.has_maps
        else None,
        "sensitivities": list(map(sensitivity_data, sensitivities(table))),
        "agents": [agent_data(table, row, points, every_map) for row in table.rows],
    }


def agent_data(table: Standings, row: Row, points: int, every_map: bool) -> dict[str, Any]:
    runs = table.runs[row.agent]
    found = {
        "label": printable(row.agent),
        "caveat": row.caveat,
        "reference": row.reference,
        "estimate": [row.mean, row.ci_low, row.ci_high],
        "seeds": runs.seeds,
        "runs": {name: rounded_list(runs.numbers[name]) for name in RUN_COLUMNS},
        "failures": [
            [
                printable(first.error),
                [each.seed for each in runs.failures if each.error == first.error],
            ]
            for first, _ in runs.causes()[:20]
        ],
        "maps": {k: v for k, v in runs.maps.items() if every_map or k == "median"},
    }
    if curves := runs.curves:
        kept = thinned(len(curves.axes["steps"]), points)

        def bands(series: Mapping[str, Estimate]) -> list[Any]:
            return [[printable(k), rounded_list(np.array(v)[:, kept])] for k, v in series.items()]

        axes = {name: rounded_list(values[kept]) for name, values in curves.axes.items()}
        found |= {"axes": axes, "scores": bands(curves.scores), "gauges": bands(curves.gauges)}
    return found
