"""Finds plugins and asks them, one by one, for what they provide."""

import functools
import importlib
import importlib.metadata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
import pluggy

from zoo import hooks
from zoo.agent import Agent
from zoo.contract import check_agent
from zoo.errors import BadInput, suggest, summarise
from zoo.local import LocalCode

HOOKS = [name for name in vars(hooks) if name.startswith("zoo_")]


@dataclass(frozen=True)
class Plugin:
    module: str
    package: str  # its distribution, or its file


@dataclass(frozen=True)
class Provided:
    name: str
    cls: type[Agent]
    plugin: Plugin


@functools.cache
def entry_points() -> list[tuple[Plugin, Callable[[], Any]]]:
    found = sorted(importlib.metadata.entry_points(group=hooks.PROJECT), key=lambda e: e.value)
    return [(Plugin(e.module, e.dist.name if e.dist else e.name), e.load) for e in found]


class Registry:
    """The installed plugins, and any local ones that are added. One that is broken is left out."""

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager(hooks.PROJECT)
        self.manager.add_hookspecs(hooks)
        self.plugins: dict[object, Plugin] = {}
        self.agents: dict[str, list[Provided]] = {}  # by name in lower case; two is a clash
        self.environments: dict[str, Plugin] = {}
        self.registrars: dict[str, Plugin] = {}  # the local plugin that registered each id
        self.warnings: list[str] = []
        for plugin, load in entry_points():
            try:
                self.add(plugin, load)
            except BadInput as error:
                self.warnings.append(f"the plugin {plugin.module} ({plugin.package}) {error}")

    @classmethod
    def of(cls, local: LocalCode) -> Self:
        """With local plugins, which must be importable."""
        registry = cls()
        for module, path in local.plugins.items():
            registry.add_local(module, str(path))
        return registry

    def add_local(self, module: str, file: str) -> None:
        plugin, before = Plugin(module, file), dict(gymnasium.registry)
        self.add(plugin, lambda: importlib.import_module(module))
        new = [name for name, spec in gymnasium.registry.items() if before.get(name) is not spec]
        self.registrars.update(dict.fromkeys(new, plugin))

    def add(self, plugin: Plugin, load: Callable[[], Any]) -> None:
        loaded = None
        try:
            loaded = load()
            if loaded in self.plugins:
                return
            self.manager.register(loaded)
            self.check_hooks(loaded)
            agents: Mapping[str, Any] = getattr(loaded, "zoo_agents", dict)() or {}
            environments = list(getattr(loaded, "zoo_environments", list)() or ())
            for name, cls in agents.items():
                check_agent(name, cls)
        except (Exception, SystemExit) as error:
            if loaded is not None and self.manager.is_registered(loaded):
                self.manager.unregister(loaded)
            raise BadInput(f"did not load: {summarise(error)}") from error
        self.plugins[loaded] = plugin
        self.environments.update(dict.fromkeys(environments, plugin))
        for name, cls in agents.items():
            self.agents.setdefault(name.casefold(), []).append(Provided(name, cls, plugin))

    def check_hooks(self, loaded: object) -> None:
        implemented = {caller.name for caller in self.manager.get_hookcallers(loaded) or ()}
        if misspelt := sorted(implemented - set(HOOKS)):
            raise BadInput(f"there is no hook '{misspelt[0]}'. {suggest(misspelt[0], HOOKS)}")
        if unmarked := [
            name for name in HOOKS if hasattr(loaded, name) and name not in implemented
        ]:
            raise BadInput(f"'{unmarked[0]}' needs the decorator @zoo.hookimpl")

    def all_agents(self) -> Iterator[Provided]:
        for name in sorted(self.agents):
            yield from self.agents[name]

    def agent(self, name: str) -> Provided:
        found = self.agents.get(name.casefold())
        if not found:
            raise BadInput(f"unknown agent '{name}'. {suggest(name, self.agents)}")
        if len(found) > 1:
            plugins = " and ".join(f"{p.plugin.module} ({p.plugin.package})" for p in found)
            raise BadInput(f"the name '{name}' is used by {plugins}. Rename or remove one.")
        return found[0]

    def ask(self, hook: str, env: gymnasium.Env[Any, Any]) -> tuple[Any, Plugin | None]:
        """The first answer about an unwrapped environment, and who gave it."""
        for implementation in getattr(self.manager.hook, hook).get_hookimpls():
            if (answer := implementation.function(env)) is not None:
                return answer, self.plugins[implementation.plugin]
        return None, None
