"""The leaderboard: every matchup's standings, and the rankings across them."""

import contextlib
import functools
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console

from zoo.records.matchup import Matchup
from zoo.report import table_markup, terminal
from zoo.report.formatting import printable
from zoo.report.merging import MergedStores
from zoo.report.overall import Overall, overall
from zoo.report.run_summaries import ResultSource
from zoo.report.standings import Standings, standings
from zoo.report.table_layout import Layout, lay_out, lay_out_rankings
from zoo.store.database import open_store


class Board(list[Standings]):
    """Each matchup's standings, in the file's order. It prints as tables, also in a notebook."""

    def __init__(self, matchups: Sequence[Standings], merge_notes: Sequence[str] = ()) -> None:
        super().__init__(matchups)
        self.merge_notes = list(merge_notes)  # what differed between the merged folders

    @functools.cached_property
    def overall(self) -> Overall:
        return overall(self)

    @property
    def notes(self) -> list[str]:
        return [printable(note) for note in (*self.merge_notes, *self.overall.notes)]

    def layouts(self) -> list[Layout]:
        return [*lay_out_rankings(self.overall.rankings), *map(lay_out, self)]

    def show(self, console: Console) -> None:
        for table in self:
            terminal.show(console, table)
        terminal.show_overall(console, self.overall)
        terminal.show_notes(console, self.merge_notes, "yellow")

    def __repr__(self) -> str:
        text = io.StringIO()
        self.show(Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue().rstrip() or "No runs yet."

    def _repr_html_(self) -> str:
        return table_markup.plain_html(self.layouts(), self.notes)


def board(source: ResultSource) -> Board:
    """Build the board of the matchup file that was last run, leaving out matchups with no runs."""
    notes = source.notes if isinstance(source, MergedStores) else []
    found = (standings(source, each) for each in source.matchups())
    return Board([t for t in found if any(row.runs or row.failed for row in t.rows)], notes)


@contextlib.contextmanager
def open_results(
    folders: Sequence[Path], boards: dict[Path, list[Matchup]] | None = None
) -> Iterator[ResultSource]:
    """Open one folder's store, or several merged.

    `boards` remembers each folder's matchups, so that a later call with it sees the same ones.
    """
    distinct = {folder.resolve(): folder for folder in folders}.values()
    with contextlib.ExitStack() as stack:
        stores = {folder: stack.enter_context(open_store(folder)) for folder in distinct}
        if boards is not None:
            for folder, store in stores.items():
                store.snapshot = boards.setdefault(folder, store.matchups())
        yield MergedStores(stores) if len(stores) > 1 else next(iter(stores.values()))
