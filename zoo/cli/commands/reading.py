"""The commands that show results."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo.interface.errors import FAILED

commands = typer.Typer()

Folders = Annotated[
    list[Path],
    typer.Argument(metavar="DIR...", help="Folders that `zoo run` wrote to. Several are merged."),
]
BoardFormat = Literal["table", "md", "json", "csv", "overall-csv", "latex", "html"]


@commands.command()
def leaderboard(folders: Folders, format: Annotated[BoardFormat, typer.Option()] = "table") -> None:
    """Print the leaderboard of the matchup file that was last run in DIR."""
    from rich.console import Console

    from zoo.report import export
    from zoo.report.board import board, open_results

    with open_results(folders) as source:
        found = board(source)
    if format == "table":
        found.show(Console())
    else:
        sys.stdout.write(export.BOARD_FORMATS[format](found))
        warn(found.merge_notes)


@commands.command()
def export(
    folders: Folders,
    format: Annotated[Literal["json", "csv"], typer.Option()] = "json",
    curves: Annotated[bool, typer.Option("--curves", help="Add the learning curves.")] = False,
) -> None:
    """Print a record for each run on the leaderboard."""
    from zoo.report import export
    from zoo.report.board import open_results
    from zoo.report.merging import MergedStores

    with open_results(folders) as source:
        sys.stdout.write(export.RECORD_FORMATS[format](export.records(source, curves)))
    warn(source.notes if isinstance(source, MergedStores) else [])


@commands.command()
def figures(
    folders: Folders,
    out: Annotated[
        Path | None, typer.Option(help="Where to write.", show_default="DIR/figures")
    ] = None,
    format: Annotated[Literal["svg", "pdf", "png"], typer.Option()] = "svg",
    by: Annotated[
        Literal["steps", "episodes", "seconds"] | None,
        typer.Option(help="The curves' x-axis.", show_default="what the budget counts"),
    ] = None,
) -> None:
    """Write the leaderboard's figures, one file each, and print their names."""
    from zoo.report.board import board, open_results
    from zoo.report.figures import write_figures

    with open_results(folders) as source:
        found = board(source)
    for path in write_figures(found, out or folders[0] / "figures", format, by):
        print(path)
    warn(found.merge_notes)


@commands.command()
def tensorboard(
    folders: Folders,
    out: Annotated[
        Path | None, typer.Option(help="Where to write.", show_default="DIR/tensorboard")
    ] = None,
) -> None:
    """Write the learning curves and logged values as TensorBoard event files."""
    from zoo.report.board import open_results
    from zoo.report.formatting import counted
    from zoo.report.tensorboard import write_events

    out = out or folders[0] / "tensorboard"
    with open_results(folders) as source:
        runs = counted(write_events(source, out), "run")
    print(f"Wrote {runs}. To see them: tensorboard --logdir {out}", file=sys.stderr)


@commands.command()
def watch(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `zoo run` wrote to.")
    ],
    matchup: str,
    agent: str,
    seed: Annotated[
        int | None, typer.Option(help="The seed of the run.", show_default="the first")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, help="How many to play.")] = 1,
    fps: Annotated[
        int | None, typer.Option(min=1, help="Steps a second.", show_default="the environment's")
    ] = None,
    gif: Annotated[Path | None, typer.Option(help="Write this GIF instead.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="The matchup file.", show_default="the one last run in DIR")
    ] = None,
) -> None:
    """Play a trained policy in the terminal, or into a GIF."""
    from zoo.cli import watch

    if not watch.watch(folder, matchup, agent, seed, file, watch.WatchOptions(episodes, fps, gif)):
        raise typer.Exit(FAILED)


def warn(notes: list[str]) -> None:
    from zoo.report.formatting import printable

    for note in notes:
        print(f"warning: {printable(note)}", file=sys.stderr)
