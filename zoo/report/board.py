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
from zoo.report.merging import Merged
from zoo.report.overall import Overall, overall
from zoo.report.run_summaries import ResultSource
from zoo.report.standings import Standings, standings
from zoo.report.table_layout import Layout, lay_out, lay_out_rankings
from zoo.store.database import open_store

__all__ = ["Board", "Standings", "board", "open_results", "standings"]


class Board(list[Standings]):
    """Each matchup's standings, in the file's order. It prints as tables, also in a notebook."""

    def __init__(self, matchups: Sequence[Standings], merging: Sequence[str] = ()) -> None:
        super().__init__(matchups)
        self.merging = list(merging)  # what differed between the folders that it was read from

    @functools.cached_property
    def overall(self) -> Overall:
        return overall(self)

    @property
    def notes(self) -> list[str]:
        return [printable(note) for note in (*self.merging, *self.overall.notes)]

    def layouts(self) -> list[Layout]:
        return [*lay_out_rankings(self.overall.rankings), *map(lay_out, self)]

    def show(self, console: Console) -> None:
        for table in self:
            terminal.show(console, table)
        terminal.show_overall(console, self.overall)
        terminal.show_notes(console, self.merging, "yellow")

    def __repr__(self) -> str:
        text = io.StringIO()
        self.show(Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue().rstrip() or "No runs yet."

    def _repr_html_(self) -> str:
        return table_markup.plain_html(self.layouts(), self.notes)


def board(source: ResultSource) -> Board:
    """The matchups of the file last run, less those that have no run yet."""
    notes = source.notes if isinstance(source, Merged) else []
    found = (standings(source, each) for each in source.matchups())
    return Board([t for t in found if any(row.runs or row.failed for row in t.rows)], notes)


@contextlib.contextmanager
def open_results(
    folders: Sequence[Path], boards: dict[Path, list[Matchup]] | None = None
) -> Iterator[ResultSource]:
    """One folder's store, or several merged. `boards` keeps each one's board for later calls."""
    distinct = {folder.resolve(): folder for folder in folders}.values()
    with contextlib.ExitStack() as stack:
        stores = {folder: stack.enter_context(open_store(folder)) for folder in distinct}
        if boards is not None:
            for folder, store in stores.items():
                store.pinned = boards.setdefault(folder, store.matchups())
        yield Merged(stores) if len(stores) > 1 else next(iter(stores.values()))
