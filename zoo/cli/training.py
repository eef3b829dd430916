"""The commands that train."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo.errors import FAILED

commands = typer.Typer()


@commands.command()
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The matchup file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For results.", show_default="results/<name> beside FILE"),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Parallel runs.", show_default="all CPUs")
    ] = None,
    engine: Annotated[
        Literal["auto", "python"],
        typer.Option(help="'python' steps the real Gymnasium environment, never a twin."),
    ] = "auto",
    only: Annotated[
        list[str] | None, typer.Option(metavar="MATCHUP", help="Train just this; can be repeated.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file and say what would be trained.")
    ] = False,
) -> None:
    """Train the runs that are missing, and print the leaderboard."""
    from zoo.cli.run import run_file

    folder = out or file.parent / "results" / file.stem
    if not run_file(file, folder, workers, engine, only or [], dry_run):
        raise typer.Exit(FAILED)


@commands.command()
def record(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The matchup file.")],
    matchup: Annotated[str, typer.Argument(metavar="MATCHUP")],
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new .npz or .csv file.")],
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
) -> None:
    """Train one agent on one seed, and write its steps to a file that others can learn from."""
    from zoo.cli.record import record

    if not record(file, matchup, agent, out, seed):
        raise typer.Exit(FAILED)
