"""The commands for writing matchup files and plugins."""

import contextlib
import importlib.resources
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo.interface.errors import FAILED, BadInput

SCHEMA_FILE = "zoo.schema.json"  # named in the first line of starter.yaml

commands = typer.Typer()


def complete_name(incomplete: str) -> list[str]:
    """Complete an agent's name or an environment's id for the shell."""
    import gymnasium

    from zoo.registry.plugins import Registry

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        names = [each.name for each in Registry().all_agents()]
    return [name for name in (*names, *sorted(gymnasium.registry)) if name.startswith(incomplete)]


Name = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="An agent or a Gymnasium id.", autocompletion=complete_name
    ),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A local plugin to load too."),
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter or an option.")
]


@commands.command("list")
def list_all(plugin: Plugins = None) -> None:
    """List the installed agents and environments."""
    from zoo.api.lookup import loaded
    from zoo.cli.describe import show_all

    with loaded(plugin or []) as registry:
        show_all(registry)


@commands.command()
def describe(
    name: Name,
    plugin: Plugins = None,
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="Show the values that a run on it would get.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="That run's budget.")
    ] = None,
    settings: SetOption = None,
) -> None:
    """Show an agent's parameters, or an environment's options and spaces."""
    from zoo.api.lookup import loaded
    from zoo.cli.describe import show_one, show_values
    from zoo.cli.settings import read_settings

    if env and steps:
        show_values(name, env, steps, read_settings(settings or []), plugin or [])
    elif env or steps or settings:
        example = f"zoo describe {name} --env CartPole-v1 --steps 50000"
        raise BadInput(f"a run's values depend on both --env and --steps, as in `{example}`.")
    else:
        with loaded(plugin or []) as registry:
            show_one(registry, name)


@commands.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write.")] = Path(
        "zoo.yaml"
    ),
) -> None:
    """Write a starter matchup file, and beside it the schema that editors check it with."""
    starter = importlib.resources.files("zoo.cli").joinpath("starter.yaml")
    if not create(file, starter.read_text(encoding="utf-8")):
        raise BadInput(f"{file} exists already. Give another name, as in `zoo init my.yaml`.")
    beside = file.with_name(SCHEMA_FILE)
    also = f" and {beside}" if create(beside, schema_text([])) else ""
    print(f"Wrote {file}{also}. Next: zoo run {file}", file=sys.stderr)


def create(file: Path, text: str) -> bool:
    """Write a file unless it exists. Return whether it was written."""
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(text)
    except FileExistsError:
        return False
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
    return True


@commands.command()
def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of a matchup file, with every agent's parameters."""
    sys.stdout.write(schema_text(plugin or []))


def schema_text(plugins: Sequence[Path]) -> str:
    from zoo.api.lookup import loaded
    from zoo.config.json_schema import matchup_schema

    with loaded(plugins) as registry:
        return json.dumps(matchup_schema(registry), indent=1) + "\n"


@commands.command()
def new(
    kind: Annotated[Literal["agent", "env"], typer.Argument(metavar="agent|env")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Also the new folder's name.")],
) -> None:
    """Write a plugin package in ./NAME, ready to install and test."""
    from zoo.api.lookup import loaded
    from zoo.cli.new import scaffold

    with loaded([]) as registry:
        subject = scaffold(kind, name, registry)
    steps = (f"pip install -e ./{name}", f"zoo check {subject}", f"zoo run {name}/zoo.yaml")
    print(f"Wrote {name}/. Next:", *steps, sep="\n  ", file=sys.stderr)


@commands.command()
def check(
    name: Name,
    plugin: Plugins = None,
    settings: SetOption = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="Leave this check out.")
    ] = None,
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most steps that an agent gets to learn.")
    ] = 30_000,
) -> None:
    """Test an agent or an environment for the faults that would spoil its scores."""
    from zoo.cli.check import check_and_show

    if not check_and_show(name, plugin or [], settings or [], skip or [], steps):
        raise typer.Exit(FAILED)
