"""The registry, which loads plugins and looks up the agents and environments that they provide."""

import copy
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import gymnasium

from zoo.importing import installed, patches
from zoo.importing.local_code import LocalCode
from zoo.importing.process_state import modules_of_registration
from zoo.interface.agent import Agent
from zoo.interface.errors import BadInput, suggest, summarise
from zoo.registry.agent_validation import check_agent, find_problem
from zoo.registry.hook_manager import HOOKS, HookManager


@dataclass(frozen=True)
class Plugin:
    module: str
    package: str  # its distribution, or its file
    title: str | None = None  # if a pattern found the file, the name that its agents go by

    @property
    def is_built_in(self) -> bool:
        return self.package == installed.DISTRIBUTION

    def __str__(self) -> str:
        return self.package if self.package.endswith(".py") else f"{self.module} ({self.package})"


@dataclass(frozen=True)
class RegisteredAgent:
    name: str
    cls: type[Agent]
    plugin: Plugin


def entry_points() -> list[tuple[Plugin, Callable[[], Any]]]:
    found = sorted(installed.entry_points(), key=lambda e: e.value)
    return [(Plugin(e.module, e.dist.name if e.dist else e.name), e.load) for e in found]


# The Gymnasium ids that each plugin has registered. They outlive a Registry, because an installed
# plugin registers its ids only when it is first imported.
ever_registered: dict[Plugin, set[str]] = {}


class Registry:
    """The installed plugins and any local ones added later. A broken plugin is left out."""

    def __init__(self) -> None:
        self.plugins: dict[object, Plugin] = {}  # by their modules
        self.agents: dict[str, list[RegisteredAgent]] = {}  # by name in lower case; two is a clash
        # The agents that are named after their files' paths, by their original names.
        self.aliases: dict[str, list[RegisteredAgent]] = {}
        self.environments: dict[str, Plugin] = {}  # who lists each id in `zoo_environments`
        self.registrars: dict[str, list[Plugin]] = {}  # who registered each id; two is a clash
        self.warnings: list[str] = []
        self.broken: list[str] = []  # the warnings about plugins that did not load
        for plugin, load in sorted(entry_points(), key=lambda each: not each[0].is_built_in):
            if not plugin.is_built_in:
                patches.watch_as_constant()  # before anyone else's code can patch them
            try:
                self.add(plugin, load)
            except BadInput as error:
                self.broken.append(f"the plugin {plugin} {error}")
        patches.watch_as_constant()
        patches.watch()
        self.plugins = dict(sorted(self.plugins.items(), key=lambda each: each[1].module))
        self.warnings += self.broken
        self.warnings += [clash_message(found) for found in self.agents.values() if len(found) > 1]

    def extended(self, local: LocalCode, modules: Iterable[str]) -> Self:
        """A copy of the registry with these modules added: local plugins, or packed objects."""
        registry = copy.copy(self)
        vars(registry).update({name: copy.copy(part) for name, part in vars(self).items()})
        for module in modules:
            if module in local.packed_objects:
                registry.add_object(module, importlib.import_module(module).value)
            else:
                file = local.relative(local.plugins[module])
                registry.add_local(module, file, local.titles.get(module))
        return registry

    def add_object(self, module: str, value: Any) -> RegisteredAgent | None:
        """Add an agent class or a Gymnasium registration that comes from a script or a notebook."""
        if isinstance(value, gymnasium.envs.registration.EnvSpec):
            gymnasium.registry[value.id] = value
            return None
        name = f"{value.__module__}.{value.__name__}"
        check_agent(value.__name__, value)
        agent = RegisteredAgent(name, value, Plugin(module, "Python"))
        self.agents[name.casefold()] = [agent]
        return agent

    def add_local(self, module: str, file: str, title: str | None = None) -> None:
        self.add(Plugin(module, file, title), lambda: importlib.import_module(module), local=True)

    def add(self, plugin: Plugin, load: Callable[[], Any], *, local: bool = False) -> None:
        """Load a plugin and record what it provides. Raises BadInput if it does not load."""
        before = dict(gymnasium.registry)
        try:
            loaded = load()
            if loaded in self.plugins:
                return
            own = HookManager([loaded])
            agents = {name: cls for each in own.hook.zoo_agents() for name, cls in each.items()}
            if local and not own.implementers("zoo_agents"):
                agents = agents_in(loaded, only_leaves=bool(plugin.title))
            environments = [name for each in own.hook.zoo_environments() for name in each]
            for name, cls in agents.items():
                check_agent(name, cls)
            names = {name: name.casefold() for name in agents}
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            gymnasium.registry.update(before)
            raise BadInput(f"did not load: {summarise(error)}") from error
        self.plugins[loaded] = plugin
        vars(self).pop("hooks", None)  # clears the cached property
        self.environments.update(dict.fromkeys(environments, plugin))
        self.note_registrations(plugin, before)
        for name, cls in agents.items():
            agent = RegisteredAgent(name, cls, plugin)
            if plugin.title:
                by_path = plugin.title if len(agents) == 1 else f"{plugin.title}/{name}"
                agent = replace(agent, name=by_path)
                append(self.aliases, names[name], agent)
            append(self.agents, agent.name.casefold(), agent)

    def note_registrations(self, plugin: Plugin, before: Mapping[str, Any]) -> None:
        """Record the Gymnasium ids that a plugin has registered since `before`."""
        own = ever_registered.setdefault(plugin, set())
        for name, spec in list(gymnasium.registry.items()):
            if before.get(name) is spec:
                continue
            if name in before and plugin.title and name not in own:
                gymnasium.registry[name] = before[name]  # a submission cannot change the task
                self.warnings.append(f"{plugin} registers '{name}', which is taken: it is ignored")
                continue
            is_new = name not in own and name not in self.registrars
            if (
                name in before
                and is_new
                and modules_of_registration(before[name]) != modules_of_registration(spec)
            ):
                self.warnings.append(f"{plugin} replaces the environment '{name}'")
            own.add(name)
        for name in own & gymnasium.registry.keys():
            append(self.registrars, name, plugin)

    def all_agents(self) -> Iterator[RegisteredAgent]:
        for name in sorted(self.agents):
            yield from self.agents[name]

    def candidates(self, name: str) -> list[RegisteredAgent]:
        """All the agents that a name could mean. `module:name` picks one of several."""
        module, _, bare = name.casefold().rpartition(":")
        qualified = [
            replace(each, name=f"{each.plugin.module}:{each.name}")
            for each in self.agents.get(bare, ())
            if each.plugin.module.casefold() == module
        ]
        found = self.agents.get(name.casefold()) or self.aliases.get(name.casefold()) or qualified
        by_path = [each for each in found if each.plugin.title and each.name == name]
        return by_path if all(each.plugin.title for each in found) and by_path else found

    def agent(self, name: str) -> RegisteredAgent:
        found = self.candidates(name)
        if not found:
            raise BadInput(f"unknown agent '{name}'. {suggest(name, self.agents)}")
        if len(found) > 1:
            raise BadInput(clash_message(found, name))
        return found[0]

    @functools.cached_property
    def hooks(self) -> HookManager:
        return HookManager(self.plugins)

    def implementers(self, *hooks: str) -> set[Plugin]:
        """The plugins that implement any of these hooks (by default, any hook at all)."""
        return {self.plugins[m] for hook in hooks or HOOKS for m in self.hooks.implementers(hook)}

    def ask(self, hook: str, env: gymnasium.Env[Any, Any]) -> tuple[Any, Plugin | None]:
        """Call `zoo_model` or `zoo_twin`, and return the first result and its plugin."""
        answer, module = self.hooks.first_answer(hook, env=env)
        return answer, self.plugins.get(module)


def append(lists: dict[str, list[Any]], name: str, item: Any) -> None:
    lists[name] = [*lists.get(name, ()), item]  # not in place: copies of a registry share lists


def clash_message(found: list[RegisteredAgent], name: str | None = None) -> str:
    first, more = found[0], f" and {len(found) - 3} more" * (len(found) > 3)
    plugins = " and ".join(str(each.plugin) for each in found[:3]) + more
    exact = first.name if first.plugin.title else f"{first.plugin.module}:{first.name}"
    fix = f"Rename or remove one, or say which, as in '{exact}'."
    return f"the name '{name or first.name}' is used by {plugins}. {fix}"


def agents_in(module: ModuleType, only_leaves: bool) -> dict[str, type[Agent]]:
    """The agents that a module defines, for a file that has no `zoo_agents` hook.

    A class that another of them inherits from is left out if it is incomplete, or with
    `only_leaves`.
    """
    defined = [
        value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Agent) and not name.startswith("_")
        if value.__module__ == module.__name__
    ]
    bases = {base for cls in defined for base in cls.__mro__[1:]}
    left_out = {cls for cls in defined if cls in bases and (only_leaves or find_problem(cls))}
    return {cls.__name__: cls for cls in defined if cls not in left_out}
