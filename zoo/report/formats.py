"""Boards and runs as Markdown, JSON and CSV. Users' text stays text in each."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from zoo.config.result import Point
from zoo.report.board import Standings
from zoo.report.layout import TEXT_COLUMNS, lay_out
from zoo.store import Store

Record = dict[str, Any]


def escape(text: str) -> str:
    text = re.sub(r"([\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)
    return " ".join(text.splitlines())


def board_markdown(board: Sequence[Standings]) -> str:
    lines = ["# Leaderboard"]
    for layout in map(lay_out, board):
        rules = {column: ":--" if column in TEXT_COLUMNS else "--:" for column in layout.headings}
        lines += ["", f"## {escape(layout.title)}", "", escape(layout.subtitle), ""]
        for row in (layout.headings, rules, *layout.rows):
            cells = [escape(row[c]) if c in TEXT_COLUMNS else row[c] for c in layout.headings]
            lines.append(f"| {' | '.join(cells)} |")
        lines += [line for note in layout.notes for line in ("", escape(note))]
    return "\n".join(lines) + "\n"


def board_json(board: Sequence[Standings]) -> str:
    matchups = {
        table.contest.name: {
            **{k: v for k, v in vars(table.contest).items() if k not in ("name", "contestants")},
            "optimum": table.optimum,
            "rows": [vars(row) for row in table.rows],
        }
        for table in board
    }
    return json.dumps({"matchups": matchups}, indent=2) + "\n"


def board_csv(board: Sequence[Standings]) -> str:
    return as_csv(
        {
            "matchup": table.contest.name,
            "metric": table.contest.metric,
            **vars(row),
            "errors": "; ".join(row.errors),
            "optimum": table.optimum,
        }
        for table in board
        for row in table.rows
    )


def records(store: Store, curves: bool) -> Iterator[Record]:
    """The board's runs."""
    for contest in store.contests():
        for each in contest.contestants:
            for seed, result in store.results(each.key, contest.seeds).items():
                record = {
                    "matchup": contest.name,
                    "agent": each.label,
                    "seed": seed,
                    **vars(result),
                }
                curve = [
                    dict(zip(Point._fields, point, strict=True)) for point in record.pop("curve")
                ]
                del record["gauges"], record["policy_map"], record["survey"]
                record.update(env=contest.env, use=each.agent, params=each.params)
                record.update(versions=each.versions)
                yield {**record, "curve": curve} if curves else record


def records_json(runs: Iterable[Record]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n"


def records_csv(runs: Iterable[Record]) -> str:
    """A row for each run or, with curves, for each point of each run."""
    return as_csv(row for run in runs for row in rows_of(run))


def rows_of(run: Record) -> Iterator[Record]:
    if "curve" not in run:
        yield run
        return
    names = {key: run[key] for key in ("matchup", "agent", "seed", "status")}
    for point in run["curve"] or [dict.fromkeys(Point._fields)]:
        yield {**names, **point}


def as_csv(rows: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(cell, row.values()))
    return text.getvalue()


def cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value


BOARD_FORMATS = {"md": board_markdown, "json": board_json, "csv": board_csv}
RECORD_FORMATS = {"json": records_json, "csv": records_csv}
