"""Reads the agents that a matchup file names."""

import fnmatch
import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from zoo.config.document import Document, KeyPath
from zoo.config.grids import (
    MAX_GRID,
    Domain,
    Tuned,
    extremes,
    grid_points,
    grid_size,
    read_as,
    read_domains,
)
from zoo.config.limits import MAX_DEPTH
from zoo.config.plugin_files import WILDCARD, EntryFailure, PluginFiles
from zoo.config.python_objects import Objects
from zoo.config.schema import check, listed, shown, unknown
from zoo.config.wrappers import Placed, read_wrappers
from zoo.interface.errors import BadInput, suggest
from zoo.interface.parameters import ENTRY_KEYS, REQUIRED, parameters_of
from zoo.parts.parameters import Count
from zoo.provenance.data_files import matches
from zoo.provenance.keys import plain
from zoo.records.matchup import grid_label
from zoo.registry.plugins import RegisteredAgent


@dataclass(frozen=True)
class EntryConfig:
    """A labelled agent. If it is not `sound`, it has a `failure` or has been reported."""

    label: str
    place: KeyPath
    agent: RegisteredAgent | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[Placed, ...] = ()
    files: tuple[str, ...] = ()
    max_seeds: int | None = None
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    family: str | None = None  # once its grid is expanded, with `given` holding one point of it
    tune: Mapping[str, Domain | None] = field(default_factory=dict)
    tuned: Tuned | None = None
    sound: bool = False
    failure: EntryFailure | None = None  # which makes it a failed row

    def points(self) -> list["EntryConfig"]:
        """An entry for each point of its grid, or else itself."""
        return [
            replace(
                self,
                label=grid_label(self.label, plain(point)),
                given={**self.given, **point},
                family=self.label if point else None,
            )
            for point in grid_points(self.grid)
        ]


class EntryReader:
    """Resolves names: first among the file's labels, then among the plugins' agents."""

    def __init__(self, plugins: PluginFiles, objects: Objects, labels: Mapping[str, Any]) -> None:
        self.document, self.registry = plugins.document, plugins.registry
        self.plugins, self.objects, self.definitions = plugins, objects, labels
        self.folded = {label.casefold(): label for label in labels}
        self.labels: dict[str, EntryConfig] = {}
        self.in_matchup: dict[str, tuple[KeyPath, Any]] = {}  # its own labels, in lower case
        self.lenient = False

    def define_labels(self) -> None:
        for label in self.definitions:
            self.named(label, ("agents", label))

    def enter_matchup(self, items: Mapping[KeyPath, Any]) -> None:
        """Note the labels that a matchup's own items define, for `use` to name."""
        self.in_matchup = {}
        for place, item in items.items():
            name, settings = parts_of(item) or (None, None)
            if isinstance(name, str) and isinstance(settings, dict) and "use" in settings:
                self.in_matchup.setdefault(name.casefold(), ((*place, name), settings))

    def named(self, name: Any, place: KeyPath, chain: tuple[str, ...] = ()) -> EntryConfig:
        if callable(name):
            return self.of_class(name, place)
        name = str(name)
        if len(chain) > MAX_DEPTH:
            self.document.report(place, f"over {MAX_DEPTH} labels use each other in a chain.")
            return EntryConfig(name, place)
        label = name if name in self.definitions else self.folded.get(name.casefold())
        if label is not None and label not in chain:
            if label not in self.labels:
                at, settings = ("agents", label), self.definitions[label]
                settings = {"use": settings} if callable(settings) else settings
                self.labels[label] = self.configured(label, at, settings, (*chain, label))
            return replace(self.labels[label], place=place)
        if not self.registry.candidates(name):
            own = self.in_matchup.get(name.casefold())
            if own and place[-1] == "use" and name.casefold() not in chain:
                return replace(self.configured(name, *own, (*chain, name.casefold())), place=place)
            return self.missing(name, place, is_label=label is not None or name.casefold() in chain)
        try:
            agent = self.registry.agent(name)
        except BadInput as error:
            self.document.report(place, str(error))
            return EntryConfig(name, place)
        for other in self.registry.aliases.get(name.casefold(), ()):
            if other != agent:
                note = f"'{name}' means the agent of {agent.plugin}, and not '{other.name}'"
                self.document.warn(place, note)
        by_alias = agent.name.casefold() != name.casefold()
        return EntryConfig(name if by_alias else agent.name, place, agent, sound=True)

    def of_class(self, cls: Any, place: KeyPath) -> EntryConfig:
        label, module = getattr(cls, "__name__", "?"), self.objects.modules.get(id(cls))
        try:
            if not isinstance(cls, type):
                raise BadInput(f"an agent is given by its name or its class, not {shown(cls)}")
            if module is None:
                return EntryConfig(label, place)  # it could not be packed, which has been reported
            agent = self.registry.add_object(module, importlib.import_module(module).value)
        except BadInput as error:
            self.document.report(place, str(error))
            return EntryConfig(label, place)
        return EntryConfig(label, place, agent, sound=True)

    def missing(self, name: str, place: KeyPath, is_label: bool) -> EntryConfig:
        """An unknown name may be the fault of a plugin that did not load."""
        failed = self.plugins.failed_rows()
        nameless = [failure for row, failure in failed.items() if row.endswith(".py")]
        nameless += map(EntryFailure, self.registry.broken if self.plugins.keep_going else ())
        if name in failed:
            return EntryConfig(name, place, failure=failed[name])
        if nameless:
            error = f"no plugin has '{name}', and {nameless[0].error}"
            return EntryConfig(name, place, failure=replace(nameless[0], error=error))
        if is_label:
            fix = "Give it 'use:' with the name of an agent."
            self.document.report(place, f"the label '{name}' leads to no agent. {fix}")
        else:
            known = [
                *self.definitions,
                *self.in_matchup,
                *(each.name for each in self.registry.all_agents()),
            ]
            self.document.report(place, unknown("agent", name, known))
        return EntryConfig(name, place)

    def expand(self, item: Any, place: KeyPath) -> list[Any] | None:
        """The items that a pattern or a plugin's path stands for, or None for any other item."""
        name, settings = parts_of(item) or (None, None)
        is_label = isinstance(settings, dict) and "use" in settings
        if not isinstance(name, str) or name in self.definitions or is_label:
            return None
        if self.registry.candidates(name) or not (WILDCARD.search(name) or name.endswith(".py")):
            return None
        stands_for = {each.name: [each.name] for each in self.registry.all_agents()}
        stands_for |= {each: [each] for each in (*self.definitions, *self.plugins.failed_rows())}
        stands_for |= self.plugins.by_path()
        matched = (k for k in stands_for if fnmatch.fnmatchcase(k.casefold(), name.casefold()))
        names = dict.fromkeys(each for key in matched for each in stands_for[key])
        if not names:
            self.document.report(place, f"no agent and no plugin file matches '{name}'.")
        return [{each: settings} for each in names]

    def read(self, item: Any, place: KeyPath, baseline: EntryConfig | None = None) -> EntryConfig:
        """An item of a matchup's list: a name, alone or with settings that override its own."""
        if parts := parts_of(item):
            name, settings = parts
            if callable(name):
                base: EntryConfig | None = self.of_class(name, place)
                name = getattr(name, "__name__", "?")
            else:
                is_baseline = baseline and baseline.label.casefold() == str(name).casefold()
                base = baseline if is_baseline else None
            return self.configured(str(name), (*place, name), settings, base=base)
        fix = "Write 'name' or 'name: {alpha: 0.1}', with parameters indented past the name."
        self.document.report(place, f"expected one agent, but found {shown(item)}. {fix}")
        return EntryConfig("", place)

    def configured(
        self,
        name: str,
        place: KeyPath,
        settings: Any,
        chain: tuple[str, ...] = (),
        base: EntryConfig | None = None,
    ) -> EntryConfig:
        document = self.document
        if not check_label(document, place, name):
            return EntryConfig(name, place)
        if not isinstance(settings, dict | None):
            fix = "Write them as in '{use: dqn, gamma: 0.9}'."
            document.report(place, f"'{name}' needs settings, not {shown(settings)}. {fix}")
            return EntryConfig(name, place)
        given = dict(settings or {})
        if "use" in given:
            base = replace(self.named(given.pop("use"), (*place, "use"), chain), label=name)
        base = base or self.named(name, place, chain)
        listing = given.pop("wrappers", [])
        wrappers = read_wrappers(document, self.objects, (*place, "wrappers"), listing)
        if base.agent is None:
            return replace(base, place=place)
        declared = parameters_of(base.agent.cls)  # a parameter of such a name comes first
        extras = {key: given.pop(key) for key in ENTRY_KEYS if key in given and key not in declared}
        files = read_files(document, (*place, "files"), extras.get("files"))
        with document.holding() as problems:
            self.check_parameters(base.agent, place, given)
            entry = self.varied(base, place, given, extras)
            most = base.max_seeds
            if "max_seeds" in extras:
                most = read_as(document, (*place, "max_seeds"), extras["max_seeds"], Count | None)
        entry = replace(
            entry,
            place=place,
            given={**base.given, **given},
            wrappers=(*base.wrappers, *(wrappers or ())),
            files=(*base.files, *files),
            max_seeds=most,
            sound=base.sound and not problems and wrappers is not None,
        )
        return self.excused(entry, problems)

    def varied(
        self, base: EntryConfig, place: KeyPath, given: Mapping[str, Any], extras: Mapping[str, Any]
    ) -> EntryConfig:
        """With its own `grid`, `tune` and `tuned`. A value that it sets ends an inherited grid."""
        assert base.agent is not None
        domains: dict[str, Any] = {}
        for key in ("grid", "tune"):
            at = (*place, key)
            own = read_domains(self.document, at, extras.get(key, {}), ranges=key == "tune")
            for name, domain in own.items():
                for value in extremes(domain):
                    self.check_parameters(base.agent, at, {name: value})
                if key == "grid" and name in given:
                    self.document.report(at, f"'{name}' has both a value and a grid. Remove one.")
            domains[key] = {n: d for n, d in getattr(base, key).items() if n not in given} | own
        grid = {name: values for name, values in domains["grid"].items() if values}
        for name in filter(domains["tune"].get, grid):
            self.document.report(place, f"'{name}' is under both 'grid' and 'tune'. Remove one.")
        if grid_size(grid) > MAX_GRID:
            self.document.report((*place, "grid"), f"a grid can have at most {MAX_GRID:,} points.")
            grid = {}
        tuned = None if given else base.tuned
        if "tuned" in extras:
            tuned = read_as(self.document, (*place, "tuned"), extras["tuned"], Tuned)
        return replace(base, grid=grid, tune=domains["tune"], tuned=tuned)

    def excused(self, entry: EntryConfig, problems: dict[str, int]) -> EntryConfig:
        """A submission's or a trial's problems can fail its row alone. Others refuse the file."""
        submitted = self.plugins.keep_going and entry.agent and entry.agent.plugin.title
        if problems and (submitted or self.lenient):
            return replace(entry, sound=False, failure=EntryFailure(next(iter(problems))))
        self.document.problems.update(problems)
        return entry

    def check_parameters(
        self, agent: RegisteredAgent, place: KeyPath, given: dict[str, Any]
    ) -> None:
        """A class or a function that is given for a dotted path is replaced by one."""
        declared = parameters_of(agent.cls)
        for name, value in given.items():
            if name not in declared:
                hint = agent.cls.parameter_hint(str(name)) or suggest(str(name), declared)
                problem = f"{agent.name} has no parameter '{name}'. {hint}"
                self.document.report((*place, name), problem)
                continue
            each = declared[name]
            if callable(value):
                try:
                    each.validate(value)
                except ValidationError:
                    value = given[name] = self.objects.path_of(value)
            check(self.document, (*place, name), value, each.validate, each.annotation)

    def is_complete(self, entry: EntryConfig) -> bool:
        """Whether an entry is sound and has every parameter that lacks a default."""
        if not entry.sound or entry.agent is None:
            return False
        declared = parameters_of(entry.agent.cls)
        missing = [n for n, p in declared.items() if p.default is REQUIRED and n not in entry.given]
        for name in missing:
            self.document.report(entry.place, f"'{entry.label}' needs the parameter '{name}'.")
        return not missing


def parts_of(item: Any) -> tuple[Any, Any] | None:
    """An item's name and settings."""
    if isinstance(item, str) or callable(item):
        return item, None
    return next(iter(item.items())) if isinstance(item, dict) and len(item) == 1 else None


def check_label(document: Document, place: KeyPath, label: str) -> bool:
    if label.strip() and label.isprintable():
        return True
    document.report(place, f"{label!r} cannot be a name. Use printable text on one line.")
    return False


def read_files(document: Document, place: KeyPath, items: Any) -> tuple[str, ...]:
    items = listed(items)
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        document.report(place, f"'files' should be a list of paths, not {shown(items)}.")
        return ()
    for i, item in enumerate(items):
        if not any(matches(item, document.folder)):
            document.report(
                (*place, i), f"no file matches '{item}'. Paths are relative to this file"
            )
    return tuple(items)
