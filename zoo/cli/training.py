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
        bool, typer.Option("--dry-run", help="Check the file; say what would be trained, and why.")
    ] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Make a plugin that does not load a failed row.")
    ] = False,
    keep_stale: Annotated[
        bool,
        typer.Option("--keep-stale", help="Keep rows whose code or data has changed, marked."),
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Train one of N parts, in its own folder.")
    ] = None,
) -> None:
    """Train the runs that are missing, and print the leaderboard."""
    from zoo.campaign.agenda import Options, Shard
    from zoo.campaign.folder import default_folder
    from zoo.cli.run import run_file

    options = Options(workers, only or (), keep_stale, Shard.parse(shard or "1/1"), cluster)
    folder = out or default_folder(file, options.shard)
    if not run_file(file, folder, options, engine, keep_going=keep_going, dry_run=dry_run):
        raise typer.Exit(FAILED)


@commands.command()
def prune(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `zoo run` wrote to.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the superseded runs: those of agents, settings or code that the board has no more."""
    from zoo.campaign import folder as folders
    from zoo.campaign.progress import count, say

    runs = count(folders.prune(folder, dry_run, say))
    print(f"{'Would delete' if dry_run else 'Deleted'} {runs} from {folder}")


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
