"""Standings in the terminal. Every cell is `Text`, so that a label is never read as markup."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.report.board import Standings
from zoo.report.layout import TEXT_COLUMNS, Layout, lay_out

STYLES = {"better": "green", "worse": "red", "baseline": "cyan", "not separated": "dim"}
UNLIMITED = 10_000


def tabulate(console: Console, layout: Layout, columns: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        justify: Any = "left" if column in TEXT_COLUMNS else "right"
        table.add_column(Text(layout.headings[column]), justify=justify)
    for row in layout.rows:
        styles = {"verdict": STYLES.get(row["verdict"], ""), "mean": "bold"}
        table.add_row(*(Text(row[column], styles.get(column, "")) for column in columns))
    # In a narrow window the lines wrap; fitting them would cut digits off.
    table.width = console.measure(table, options=console.options.update_width(UNLIMITED)).maximum
    return table


def show(console: Console, standings: Standings) -> None:
    layout = lay_out(standings)
    columns = list(layout.headings)
    table = tabulate(console, layout, columns)
    if console.is_terminal and (table.width or 0) > console.width:
        table = tabulate(console, layout, [column for column in columns if column != "time"])
    console.print(Text.assemble((layout.title, "bold"), f": {layout.subtitle}"), soft_wrap=True)
    console.print(table, crop=False)
    for note in layout.notes:
        console.print(Text(note, "yellow"), soft_wrap=True)
    console.print()
