"""The commands for writing matchup files and plugins."""

import importlib.resources
import sys
from pathlib import Path
from typing import Annotated

import typer

from zoo.errors import BadInput

commands = typer.Typer()

Plugins = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A local plugin to load too."),
]


@commands.command("list")
def list_all(plugin: Plugins = None) -> None:
    """List the installed agents and environments."""
    from zoo.cli.catalogue import loaded, show_all

    with loaded(plugin or []) as registry:
        show_all(registry)


@commands.command()
def describe(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An agent or a Gymnasium id.")],
    plugin: Plugins = None,
) -> None:
    """Show an agent's parameters, or an environment's options and spaces."""
    from zoo.cli.catalogue import loaded, show_one

    with loaded(plugin or []) as registry:
        show_one(registry, name)


@commands.command()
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
