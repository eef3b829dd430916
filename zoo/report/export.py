"""Exports the board and its runs in each file format, with the user's text escaped."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Point, Result
from zoo.report import table_markup
from zoo.report.board import Board, board
from zoo.report.formatting import printable
from zoo.report.merging import seeds_of
from zoo.report.overall import Ranking
from zoo.report.page import page
from zoo.report.run_summaries import ResultSource, result_batches
from zoo.report.writing_files import BOARD_FILES, atomic_write

Record = dict[str, Any]


def board_markdown(board: Board) -> str:
    return table_markup.markdown(board.layouts(), board.notes)


def board_latex(board: Board) -> str:
    return table_markup.latex(board.layouts(), board.notes)


def board_json(board: Board) -> str:
    matchups = {
        table.matchup.name: {
            **{k: v for k, v in vars(table.matchup).items() if k not in ("name", "entries")},
            "optimum": table.optimum,
            "floor": table.scale.floor,
            "rows": [vars(row) for row in table.rows],
        }
        for table in board
    }
    overall = list(map(ranking_record, board.overall.rankings))
    whole = {"matchups": matchups, "overall": overall, "notes": board.notes}
    return json.dumps(whole, indent=2) + "\n"


def ranking_record(ranking: Ranking) -> Record:
    agents = [row.agent for row in ranking.rows]
    rows = [
        {
            **vars(row),
            "beats": dict(zip(agents, probabilities.tolist(), strict=True)),
            "profile": profile.mean.round(9).tolist(),
        }
        for row, probabilities, profile in zip(
            ranking.rows, ranking.improvements, ranking.profiles, strict=True
        )
    ]
    thresholds = ranking.thresholds.tolist()
    return {
        "matchups": ranking.matchups,
        "rival": ranking.rival,
        "thresholds": thresholds,
        "rows": rows,
    }


def board_csv(board: Board) -> str:
    return as_csv(
        {
            "matchup": table.matchup.name,
            "metric": table.matchup.metric,
            **vars(row),
            "errors": "; ".join(row.errors),
            "optimum": table.optimum,
        }
        for table in board
        for row in table.rows
    )


def overall_csv(board: Board) -> str:
    return as_csv(
        {"matchups": "; ".join(ranking.matchups), **vars(row), "rival": ranking.rival}
        for ranking in board.overall.rankings
        for row in ranking.rows
    )


def records(source: ResultSource, curves: bool) -> Iterator[Record]:
    """Yield a record for each run on the board."""
    for matchup in source.matchups():
        for entry in matchup.entries:
            for results in result_batches(source, entry.key, seeds_of(source, matchup, entry)):
                for seed, result in results.items():
                    yield record(matchup, entry, seed, result, curves)


def record(matchup: Matchup, entry: Entry, seed: int, result: Result, curves: bool) -> Record:
    found = {"matchup": matchup.name, "agent": entry.label, "seed": seed, **vars(result)}
    del found["curve"], found["policy_map"], found["survey"]
    found["gauges"] = {name: values[-1] for name, values in result.gauges.items()}
    found.update(env=matchup.env, use=entry.agent, params=entry.params)
    found.update(versions=entry.versions, stale=entry.stale)
    if curves:
        found["curve"] = [
            {
                **dict(zip(Point._fields, point, strict=True)),
                "gauges": {name: values[i] for name, values in result.gauges.items()},
            }
            for i, point in enumerate(result.curve)
        ]
    return found


def records_json(runs: Iterable[Record]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n"


def records_csv(runs: Iterable[Record]) -> str:
    """A row for each run or, with curves, for each point of each run."""
    return as_csv(row for run in runs for row in rows_of(run))


def rows_of(run: Record) -> Iterator[Record]:
    if "curve" not in run:
        yield run
        return
    names = {key: run[key] for key in ("matchup", "agent", "seed", "status", "stale")}
    for point in run["curve"] or [dict.fromkeys((*Point._fields, "gauges"))]:
        yield {**names, **point}


def as_csv(rows: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(csv_cell, row.values()))
    return text.getvalue()


def csv_cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    # Without the quote, a spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


BOARD_FORMATS: dict[str, Callable[[Board], str]] = {
    "md": board_markdown,
    "json": board_json,
    "csv": board_csv,
    "overall-csv": overall_csv,
    "latex": board_latex,
    "html": page,
}
RECORD_FORMATS = {"json": records_json, "csv": records_csv}


def write_board(folder: Path, store: ResultSource) -> Board:
    """Write `leaderboard.md`, `.json` and `.html`, and return the board that they show."""
    found = board(store)
    for suffix in BOARD_FILES:
        with atomic_write(folder / f"leaderboard.{suffix}") as draft:
            draft.write_text(BOARD_FORMATS[suffix](found), encoding="utf-8")
    return found
