"""Prints standings in the terminal. Every cell is `Text`, so a label is never read as markup."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.report.formatting import printable
from zoo.report.overall import Overall
from zoo.report.standings import Standings
from zoo.report.table_layout import TEXT_COLUMNS, Layout, lay_out, lay_out_rankings

STYLES = {"better": "green", "worse": "red", "baseline": "cyan", "not separated": "dim"}
UNLIMITED = 10_000
# These are dropped, in this order, until the table fits the window.
OPTIONAL_COLUMNS = ("time", "median", "average", "difference", "group", "worst", "cut")


def tabulate(console: Console, layout: Layout, columns: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        justify: Any = "left" if column in TEXT_COLUMNS else "right"
        table.add_column(Text(layout.headings[column]), justify=justify)
    for row in layout.rows:
        verdict = STYLES.get(row["verdict"].text, "") if "verdict" in row else ""
        styles = {"verdict": verdict, "mean": "bold"}
        table.add_row(*(Text(row[column].text, styles.get(column, "")) for column in columns))
    # In a narrow window the lines wrap; fitting them would cut digits off.
    table.width = console.measure(table, options=console.options.update_width(UNLIMITED)).maximum
    return table


def show_layout(console: Console, layout: Layout) -> None:
    columns = list(layout.headings)
    table = tabulate(console, layout, columns)
    for column in OPTIONAL_COLUMNS:
        if console.is_terminal and (table.width or 0) > console.width and column in columns:
            columns.remove(column)
            table = tabulate(console, layout, columns)
    console.print(Text.assemble((layout.title, "bold"), f": {layout.subtitle}"), soft_wrap=True)
    console.print(table, crop=False)
    show_notes(console, layout.warnings, "yellow")
    show_notes(console, layout.remarks, "dim")
    console.print()


def show_notes(console: Console, notes: list[str], style: str) -> None:
    for note in notes:
        console.print(Text(printable(note), style), soft_wrap=True)


def show(console: Console, standings: Standings) -> None:
    show_layout(console, lay_out(standings))


def show_overall(console: Console, overall: Overall) -> None:
    """Print the rankings across matchups, if there are any."""
    for layout in lay_out_rankings(overall.rankings):
        show_layout(console, layout)
    show_notes(console, overall.notes, "dim")
