"""The hooks that a plugin can implement. Built-in plugins use the same ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import gymnasium

    from zoo.interface.agent import Agent
    from zoo.interface.model import Model, Twin

PROJECT = "rl_agent_zoo"  # also the entry-point group under which plugins are installed

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def zoo_agents() -> Mapping[str, type[Agent]] | None:
    """Return the plugin's agent classes, by the names that matchup files use."""


@hookspec
def zoo_environments() -> Iterable[str] | None:
    """Return the ids that the plugin registers with Gymnasium, for `zoo list` to show."""


@hookspec(firstresult=True)
def zoo_model(env: gymnasium.Env[Any, Any]) -> Model | None:
    """Return the finite model of this unwrapped environment, or None if unsure that it fits."""


@hookspec(firstresult=True)
def zoo_twin(env: gymnasium.Env[Any, Any]) -> Twin | None:
    """Return a new compiled twin of this unwrapped environment, or None if unsure that it fits."""
