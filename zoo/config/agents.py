"""Reads the entries of a matchup file: agents' names, labels and parameters."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from zoo.config.document import Document, KeyPath
from zoo.config.parameter_grids import (
    MAX_GRID,
    Domain,
    Tuned,
    extremes,
    grid_label,
    grid_points,
    grid_size,
    read_as,
    read_domains,
)
from zoo.config.plugin_files import EntryFailure, PluginFiles
from zoo.config.python_objects import ObjectPacker
from zoo.config.schema import as_list, check_value, format_value, unknown
from zoo.config.size_limits import MAX_DEPTH
from zoo.config.wrappers import PlacedWrapper, read_wrappers
from zoo.interface.errors import BadInput, suggest
from zoo.interface.parameters import ENTRY_KEYS, REQUIRED, parameters_of
from zoo.parts.parameters import Count
from zoo.provenance.data_files import matches
from zoo.records.json_data import to_json_data
from zoo.registry.plugins import RegisteredAgent


@dataclass(frozen=True)
class EntryConfig:
    """An entry as the file describes it.

    If it is not `valid`, either it has a `failure` or its problem was reported to the document.
    """

    label: str
    place: KeyPath
    agent: RegisteredAgent | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[PlacedWrapper, ...] = ()
    files: tuple[str, ...] = ()
    max_seeds: int | None = None
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    family: str | None = None  # for one point of a grid, the label of the entry that has the grid
    tune: Mapping[str, Domain | None] = field(default_factory=dict)
    tuned: Tuned | None = None
    valid: bool = False
    failure: EntryFailure | None = None  # if set, the board shows it as a failed row

    def points(self) -> list["EntryConfig"]:
        """One entry for each point of this entry's grid. With no grid, that is the entry itself."""
        return [
            replace(
                self,
                label=grid_label(self.label, to_json_data(point)),
                given={**self.given, **point},
                family=self.label if point else None,
            )
            for point in grid_points(self.grid)
        ]


class EntryReader:
    """Reads entries. It looks a name up in the file's labels first, then in the plugins' agents."""

    def __init__(
        self, plugins: PluginFiles, objects: ObjectPacker, labels: Mapping[str, Any]
    ) -> None:
        self.document, self.registry = plugins.document, plugins.registry
        self.plugins, self.objects, self.definitions = plugins, objects, labels
        self.labels_in_lower_case = {label.casefold(): label for label in labels}
        self.labels: dict[str, EntryConfig] = {}
        self.in_matchup: dict[str, tuple[KeyPath, Any]] = {}  # this matchup's labels, in lower case
        self.lenient = False  # whether any invalid entry becomes a failed row, as in tuning

    def define_labels(self) -> None:
        for label in self.definitions:
            self.resolve_name(label, ("agents", label))

    def enter_matchup(self, items: Mapping[KeyPath, Any]) -> None:
        """Record the labels that a matchup's own items define, so that `use` can name them."""
        self.in_matchup = {}
        for place, item in items.items():
            name, settings = split_item(item) or (None, None)
            if isinstance(name, str) and isinstance(settings, dict) and "use" in settings:
                self.in_matchup.setdefault(name.casefold(), ((*place, name), settings))

    def resolve_name(self, name: Any, place: KeyPath, chain: tuple[str, ...] = ()) -> EntryConfig:
        """The entry that a label, an agent's name or a class stands for.

        `chain` holds the labels whose `use` led here, to detect cycles.
        """
        if callable(name):
            return self.from_class(name, place)
        name = str(name)
        if len(chain) > MAX_DEPTH:
            self.document.report(place, f"over {MAX_DEPTH} labels use each other in a chain.")
            return EntryConfig(name, place)
        label = name if name in self.definitions else self.labels_in_lower_case.get(name.casefold())
        if label is not None and label not in chain:
            if label not in self.labels:
                at, settings = ("agents", label), self.definitions[label]
                settings = {"use": settings} if callable(settings) else settings
                self.labels[label] = self.with_settings(label, at, settings, (*chain, label))
            return replace(self.labels[label], place=place)
        if not self.registry.candidates(name):
            own = self.in_matchup.get(name.casefold())
            if own and place[-1] == "use" and name.casefold() not in chain:
                entry = self.with_settings(name, *own, (*chain, name.casefold()))
                return replace(entry, place=place)
            is_label = label is not None or name.casefold() in chain
            return self.unknown_name(name, place, is_label)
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
        return EntryConfig(name if by_alias else agent.name, place, agent, valid=True)

    def from_class(self, cls: Any, place: KeyPath) -> EntryConfig:
        label, module = getattr(cls, "__name__", "?"), self.objects.modules.get(id(cls))
        try:
            if not isinstance(cls, type):
                raise BadInput(
                    f"an agent is given by its name or its class, not {format_value(cls)}"
                )
            if module is None:
                return EntryConfig(label, place)  # it could not be packed, which has been reported
            agent = self.registry.add_object(module, importlib.import_module(module).value)
        except BadInput as error:
            self.document.report(place, str(error))
            return EntryConfig(label, place)
        return EntryConfig(label, place, agent, valid=True)

    def unknown_name(self, name: str, place: KeyPath, is_label: bool) -> EntryConfig:
        """Report an unknown name, or make it a failed row if a plugin that failed may have it."""
        failed = self.plugins.failed_rows()
        failed_plugins = [failure for row, failure in failed.items() if row.endswith(".py")]
        failed_plugins += map(EntryFailure, self.registry.broken if self.plugins.keep_going else ())
        if name in failed:
            return EntryConfig(name, place, failure=failed[name])
        if failed_plugins:
            error = f"no plugin has '{name}', and {failed_plugins[0].error}"
            return EntryConfig(name, place, failure=replace(failed_plugins[0], error=error))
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

    def read(self, item: Any, place: KeyPath, baseline: EntryConfig | None = None) -> EntryConfig:
        """Read one item of a matchup's `agents`: a name, alone or with settings."""
        if parts := split_item(item):
            name, settings = parts
            if callable(name):
                base: EntryConfig | None = self.from_class(name, place)
                name = getattr(name, "__name__", "?")
            else:
                is_baseline = baseline and baseline.label.casefold() == str(name).casefold()
                base = baseline if is_baseline else None
            return self.with_settings(str(name), (*place, name), settings, base=base)
        fix = "Write 'name' or 'name: {alpha: 0.1}', with parameters indented past the name."
        self.document.report(place, f"expected one agent, but found {format_value(item)}. {fix}")
        return EntryConfig("", place)

    def with_settings(
        self,
        name: str,
        place: KeyPath,
        settings: Any,
        chain: tuple[str, ...] = (),
        base: EntryConfig | None = None,
    ) -> EntryConfig:
        """Apply `settings` to the entry that they `use`, or else to `base`, or else to `name`."""
        document = self.document
        if not check_label(document, place, name):
            return EntryConfig(name, place)
        if not isinstance(settings, dict | None):
            fix = "Write them as in '{use: dqn, gamma: 0.9}'."
            document.report(place, f"'{name}' needs settings, not {format_value(settings)}. {fix}")
            return EntryConfig(name, place)
        given = dict(settings or {})
        if "use" in given:
            base = replace(self.resolve_name(given.pop("use"), (*place, "use"), chain), label=name)
        base = base or self.resolve_name(name, place, chain)
        listing = given.pop("wrappers", [])
        wrappers = read_wrappers(document, self.objects, (*place, "wrappers"), listing)
        if base.agent is None:
            return replace(base, place=place)
        declared = parameters_of(base.agent.cls)  # a parameter hides an entry key of its name
        extras = {key: given.pop(key) for key in ENTRY_KEYS if key in given and key not in declared}
        files = read_files(document, (*place, "files"), extras.get("files"))
        with document.collecting_problems() as problems:
            self.check_parameters(base.agent, place, given)
            entry = self.with_grid_and_tuning(base, place, given, extras)
            max_seeds = base.max_seeds
            if "max_seeds" in extras:
                max_seeds = read_as(
                    document, (*place, "max_seeds"), extras["max_seeds"], Count | None
                )
        entry = replace(
            entry,
            place=place,
            given={**base.given, **given},
            wrappers=(*base.wrappers, *(wrappers or ())),
            files=(*base.files, *files),
            max_seeds=max_seeds,
            valid=base.valid and not problems and wrappers is not None,
        )
        return self.fail_or_report(entry, problems)

    def with_grid_and_tuning(
        self, base: EntryConfig, place: KeyPath, given: Mapping[str, Any], extras: Mapping[str, Any]
    ) -> EntryConfig:
        """Add `grid`, `tune` and `tuned` to an entry.

        Setting a parameter's value removes that parameter from an inherited `grid` or `tune`.
        """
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

    def fail_or_report(self, entry: EntryConfig, problems: dict[str, int]) -> EntryConfig:
        """Make an entry with problems a failed row if that is allowed, or else report them.

        It is allowed for a tuning trial, and for a submission under --keep-going.
        """
        submitted = self.plugins.keep_going and entry.agent and entry.agent.plugin.title
        if problems and (submitted or self.lenient):
            return replace(entry, valid=False, failure=EntryFailure(next(iter(problems))))
        self.document.problems.update(problems)
        return entry

    def check_parameters(
        self, agent: RegisteredAgent, place: KeyPath, given: dict[str, Any]
    ) -> None:
        """Report unknown and invalid parameters.

        A class or a function that is given where a dotted path is expected is replaced in `given`
        by a path to it.
        """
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
            check_value(self.document, (*place, name), value, each.validate, each.annotation)

    def is_complete(self, entry: EntryConfig) -> bool:
        """Whether an entry is valid and sets every required parameter. Reports missing ones."""
        if not entry.valid or entry.agent is None:
            return False
        declared = parameters_of(entry.agent.cls)
        missing = [n for n, p in declared.items() if p.default is REQUIRED and n not in entry.given]
        for name in missing:
            self.document.report(entry.place, f"'{entry.label}' needs the parameter '{name}'.")
        return not missing


def split_item(item: Any) -> tuple[Any, Any] | None:
    """Split an item into its name and its settings, or return None if it is malformed."""
    if isinstance(item, str) or callable(item):
        return item, None
    return next(iter(item.items())) if isinstance(item, dict) and len(item) == 1 else None


def check_label(document: Document, place: KeyPath, label: str) -> bool:
    if label.strip() and label.isprintable():
        return True
    document.report(place, f"{label!r} cannot be a name. Use printable text on one line.")
    return False


def read_files(document: Document, place: KeyPath, items: Any) -> tuple[str, ...]:
    items = as_list(items)
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        document.report(place, f"'files' should be a list of paths, not {format_value(items)}.")
        return ()
    for i, item in enumerate(items):
        if not any(matches(item, document.folder)):
            problem = f"no file matches '{item}'. Paths are relative to this file"
            document.report((*place, i), problem)
    return tuple(items)
