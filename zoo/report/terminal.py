"""Standings in the terminal. Every cell is `Text`, so that a label is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.report.board import Standings
from zoo.report.layout import TEXT_COLUMNS, lay_out

STYLES = {"better": "green", "worse": "red", "baseline": "cyan", "not separated": "dim"}
UNLIMITED = 10_000


def show(console: Console, standings: Standings) -> None:
    layout = lay_out(standings)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in layout.headings.items():
        table.add_column(Text(heading), justify="left" if column in TEXT_COLUMNS else "right")
    for row in layout.rows:
        styles = {"verdict": STYLES.get(row["verdict"], ""), "mean": "bold"}
        table.add_row(*(Text(row[column], styles.get(column, "")) for column in layout.headings))
    # In a narrow window the lines wrap; fitting them would cut digits off.
    table.width = console.measure(table, options=console.options.update_width(UNLIMITED)).maximum
    console.print(Text.assemble((layout.title, "bold"), f": {layout.subtitle}"), soft_wrap=True)
    console.print(table, crop=False)
    for note in layout.notes:
        console.print(Text(note, "yellow"), soft_wrap=True)
    console.print()
