"""The commands and their options. Each imports its own work, so that `--help` is quick."""

import importlib.resources
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo.errors import BadInput

FAILED, BAD_INPUT = 1, 2  # Typer exits with 130 on an interruption

app = typer.Typer(
    help="Train reinforcement-learning agents over many seeds, and see which is really better.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `zoo run` wrote to.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A local plugin to load too."),
]


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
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


@app.command("list")
def list_all(plugin: Plugins = None) -> None:
    """List the installed agents and environments."""
    from zoo.cli.catalogue import loaded, show_all

    with loaded(plugin or []) as registry:
        show_all(registry)


@app.command()
def describe(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An agent or a Gymnasium id.")],
    plugin: Plugins = None,
) -> None:
    """Show an agent's parameters, or an environment's options and spaces."""
    from zoo.cli.catalogue import loaded, show_one

    with loaded(plugin or []) as registry:
        show_one(registry, name)


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write.")] = Path(
        "zoo.yaml"
    ),
) -> None:
    """Write a starter matchup file."""
    starter = importlib.resources.files("zoo.cli").joinpath("starter.yaml").read_bytes()
    try:
        with file.open("xb") as new:
            new.write(starter)
    except FileExistsError:
        raise BadInput(
            f"{file} exists already. Give another name, as in `zoo init my.yaml`."
        ) from None
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
    print(f"Wrote {file}. Next: zoo run {file}", file=sys.stderr)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as cleanly as on Ctrl-C
    try:
        app(prog_name="zoo")
    except BadInput as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
