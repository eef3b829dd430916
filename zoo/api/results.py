"""`zoo.run`, `zoo.load` and the `Results` that they return."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from zoo.experiment.options import Options
from zoo.experiment.results_folder import default_folder
from zoo.experiment.shards import Shard
from zoo.experiment.training import run_experiment
from zoo.importing import installed
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan, load_plan
from zoo.records.matchup import Matchup
from zoo.report import export
from zoo.report.board import Board, board, open_results

if TYPE_CHECKING:
    import pandas

    from zoo.api.policy import Policy

Location = str | os.PathLike[str]


def run(
    source: Location | Mapping[str, Any],
    *,
    agents: Mapping[str, Any] | None = None,
    out: Location | None = None,
    workers: int | None = None,
    engine: Literal["auto", "python"] = "auto",
    only: str | Sequence[str] = (),
    keep_going: bool = False,
    keep_stale: bool = False,
    shard: str = "1/1",
    client: Any = None,
    quiet: bool = False,
) -> Results:
    """Train the runs that `out` lacks, as `zoo run` does.

    `source` is a matchup file, or a mapping with the same keys. In a mapping, a class can replace
    the name of an agent, an environment or a wrapper. `agents` adds labels, such as
    `{"mine": MyAgent}`, and `client` is a Dask client. Raises `zoo.BadInput`. A run that fails
    raises nothing: it is on the board, with a warning.
    """
    if engine not in ("auto", "python"):
        raise BadInput(f"engine is 'auto' or 'python', not {engine!r}")
    if workers is not None and workers < 1:
        raise BadInput(f"workers must be at least 1, not {workers}")
    names = [only] if isinstance(only, str) else only
    options = Options(workers, names, keep_stale, Shard.parse(shard), client, quiet)
    plan = plan_of(source, agents, engine, keep_going)
    folder = Path(out) if out else default_folder(plan.file or Path("python"), options.shard)
    for warning in plan.warnings:
        warnings.warn(warning, stacklevel=2)
    if failed := run_experiment(plan, folder, options).failed:
        warnings.warn(f"{failed:,} of the runs failed. The board gives the causes.", stacklevel=2)
    return Results([folder], plan)


def load(
    folder: Location,
    *more: Location,
    source: Location | Mapping[str, Any] | None = None,
    agents: Mapping[str, Any] | None = None,
) -> Results:
    """Read the results in a folder, or merge those of several folders.

    Reading runs none of the user's code. `Results.policy` does. If `run` was given a mapping or
    `agents`, then `policy` needs the same `source` and `agents` here.
    """
    plan = None if source is None else plan_of(source, agents, "auto", keep_going=True)
    return Results([Path(each) for each in (folder, *more)], plan)


def plan_of(
    source: Location | Mapping[str, Any],
    agents: Mapping[str, Any] | None,
    engine: str,
    keep_going: bool,
) -> Plan:
    installed.forget()
    given = source if isinstance(source, Mapping) else Path(source)
    return load_plan(given, engine, keep_going=keep_going, agents=agents or {})


class Results:
    """The results in one or more folders. Their matchups are fixed when this object is made."""

    def __init__(self, folders: Sequence[Path], plan: Plan | None = None) -> None:
        self.folders, self._plan = [folder.absolute() for folder in folders], plan
        self._boards: dict[Path, list[Matchup]] = {}
        with open_results(self.folders, self._boards):
            pass  # opening checks the folders and fills `_boards`

    @functools.cached_property
    def board(self) -> Board:
        """The leaderboard, which a notebook shows as tables."""
        with open_results(self.folders, self._boards) as source:
            return board(source)

    @functools.cached_property
    def runs(self) -> pandas.DataFrame:
        """A row for each run, with the fields of `zoo export`."""
        with open_results(self.folders, self._boards) as source:
            return data_frame(export.records(source, curves=False))

    @functools.cached_property
    def curves(self) -> pandas.DataFrame:
        """A row for each point of each run's learning curve, with a column for each gauge."""
        with open_results(self.folders, self._boards) as source:
            rows = (row for run in export.records(source, True) for row in export.rows_of(run))
            return data_frame(map(with_gauges, rows))

    def policy(self, matchup: str, agent: str, seed: int | None = None) -> Policy:
        """Load an agent's trained policy. `seed` defaults to the first one that succeeded."""
        from zoo.api.policy_loading import load_policy

        refusals = []
        for folder, matchups in self._boards.items():
            try:
                return load_policy(folder, matchup, agent, seed, self._plan, matchups)
            except BadInput as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def __repr__(self) -> str:
        return repr(self.board)

    def _repr_html_(self) -> str:
        return self.board._repr_html_()


def with_gauges(row: dict[str, Any]) -> dict[str, Any]:
    """Give each gauge its own column, with a prefix if its name is already a column."""
    gauges = row.pop("gauges") or {}
    return row | {f"gauge {name}" if name in row else name: each for name, each in gauges.items()}


def data_frame(rows: Iterable[Mapping[str, Any]]) -> pandas.DataFrame:
    import pandas

    return pandas.DataFrame(list(rows))
