"""Finds an agent or an environment by name, for commands that have no matchup file."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium

from zoo.environments.registrations import find_env
from zoo.importing.local_code import LocalCode
from zoo.interface.errors import BadInput, suggest
from zoo.registry.plugins import RegisteredAgent, Registry


@contextlib.contextmanager
def loaded(plugins: Iterable[Path]) -> Iterator[Registry]:
    """Yield a registry of the installed plugins and these files, importable inside the block."""
    local = LocalCode(Path.cwd())
    with local.importable():
        with contextlib.redirect_stdout(sys.stderr):  # keep plugins' prints out of stdout
            registry = Registry()
            for path in plugins:
                try:
                    if not path.is_file():
                        raise BadInput("does not exist")
                    registry.add_local(local.add_plugin(path.resolve()), str(path))
                except BadInput as error:
                    raise BadInput(f"the plugin {path} {error}") from None
        for warning in registry.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        yield registry


def look_up(registry: Registry, name: str) -> RegisteredAgent | tuple[str, Any]:
    """Return the agent with this name, or else the environment's id and registration."""
    if name.casefold() in registry.agents:
        return registry.agent(name)
    try:
        return find_env(name)
    except BadInput:
        if ":" in name or "-v" in name:
            raise
    otherwise = "`zoo list` shows what is installed. To load a local file, add `--plugin FILE`."
    hint = suggest(name, [*registry.agents, *gymnasium.registry], otherwise)
    raise BadInput(f"there is no agent or environment '{name}'. {hint}")
