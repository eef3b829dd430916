"""The commands that show results."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `zoo run` wrote to.")]


@commands.command()
def leaderboard(
    folder: Folder,
    format: Annotated[Literal["table", "md", "json", "csv"], typer.Option()] = "table",
) -> None:
    """Print the board of the file last run in DIR."""
    from rich.console import Console

    from zoo.report import board, formats, terminal
    from zoo.store import open_store

    with open_store(folder) as store:
        tables = board.board(store)
    if format == "table":
        for table in tables:
            terminal.show(Console(), table)
    else:
        sys.stdout.write(formats.BOARD_FORMATS[format](tables))


@commands.command()
def export(
    folder: Folder,
    format: Annotated[Literal["json", "csv"], typer.Option()] = "json",
    curves: Annotated[bool, typer.Option("--curves", help="Add the learning curves.")] = False,
) -> None:
    """Print that board's runs, a record each."""
    from zoo.report import formats
    from zoo.store import open_store

    with open_store(folder) as store:
        sys.stdout.write(formats.RECORD_FORMATS[format](formats.records(store, curves)))
