"""Reads the agents and wrappers that a matchup file names."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium.wrappers

from zoo.config.document import Document, Place
from zoo.config.schema import check, listed, shown, unknown
from zoo.config.spec import WrapperSpec
from zoo.errors import BadInput, suggest, summarise
from zoo.parameters import REQUIRED, parameters_of
from zoo.registry import Provided, Registry

Placed = tuple[WrapperSpec, Place]


@dataclass(frozen=True)
class Entry:
    """A labelled agent. If it is not `sound`, its problems have been reported."""

    label: str
    place: Place
    agent: Provided | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[Placed, ...] = ()
    sound: bool = False


class Entries:
    """Resolves names: first among the file's labels, then among the plugins' agents."""

    def __init__(self, document: Document, registry: Registry, labels: Mapping[str, Any]) -> None:
        self.document, self.registry, self.definitions = document, registry, labels
        self.labels: dict[str, Entry] = {}
        self.suspect_plugins = False  # one failed to load, so an unknown name may be its fault

    def define_labels(self) -> None:
        for label in self.definitions:
            self.named(label, ("agents", label))

    def named(self, name: str, place: Place, chain: tuple[str, ...] = ()) -> Entry:
        folded = {label.casefold(): label for label in self.definitions}
        label = name if name in self.definitions else folded.get(name.casefold())
        if label is not None and label not in chain:
            if label not in self.labels:
                at, settings = ("agents", label), self.definitions[label]
                self.labels[label] = self.configured(label, at, settings, (*chain, label))
            return replace(self.labels[label], place=place)
        if name.casefold() not in self.registry.agents:
            if label is not None:
                fix = "Give it 'use:' with the name of an agent."
                self.document.report(place, f"the label '{name}' leads to no agent. {fix}")
            elif not self.suspect_plugins:
                known = [*self.definitions, *self.registry.agents]
                self.document.report(place, unknown("agent", name, known))
            return Entry(name, place)
        try:
            agent = self.registry.agent(name)
        except BadInput as error:
            self.document.report(place, str(error))
            return Entry(name, place)
        return Entry(agent.name, place, agent, sound=True)

    def read(self, item: Any, place: Place, baseline: Entry | None = None) -> Entry:
        """An item of a matchup's list: a name, alone or with settings that override its own."""
        item = {item: None} if isinstance(item, str) else item
        if isinstance(item, dict) and len(item) == 1:
            ((name, settings),) = item.items()
            is_baseline = baseline and baseline.label.casefold() == str(name).casefold()
            base = baseline if is_baseline else None
            return self.configured(str(name), (*place, name), settings, base=base)
        fix = "Write 'name' or 'name: {alpha: 0.1}', with parameters indented past the name."
        self.document.report(place, f"expected one agent, but found {shown(item)}. {fix}")
        return Entry("", place)

    def configured(
        self,
        name: str,
        place: Place,
        settings: Any,
        chain: tuple[str, ...] = (),
        base: Entry | None = None,
    ) -> Entry:
        if not check_label(self.document, place, name):
            return Entry(name, place)
        if not isinstance(settings, dict | None):
            fix = "Write them as in '{use: dqn, gamma: 0.9}'."
            self.document.report(place, f"'{name}' needs settings, not {shown(settings)}. {fix}")
            return Entry(name, place)
        given = dict(settings or {})
        if "use" in given:
            base = replace(self.named(str(given.pop("use")), (*place, "use"), chain), label=name)
        base = base or self.named(name, place, chain)
        wrappers = read_wrappers(self.document, (*place, "wrappers"), given.pop("wrappers", []))
        valid = base.agent is not None and self.check_parameters(base.agent, place, given)
        return replace(
            base,
            place=place,
            given={**base.given, **given},
            wrappers=(*base.wrappers, *(wrappers or ())),
            sound=base.sound and valid and wrappers is not None,
        )

    def check_parameters(self, agent: Provided, place: Place, given: Mapping[str, Any]) -> bool:
        declared = parameters_of(agent.cls)
        valid = True
        for name, value in given.items():
            if name in declared:
                each = declared[name]
                valid &= check(self.document, (*place, name), value, each.validate, each.annotation)
            else:
                hint = suggest(str(name), declared)
                self.document.report(
                    (*place, name), f"{agent.name} has no parameter '{name}'. {hint}"
                )
                valid = False
        return valid

    def is_complete(self, entry: Entry) -> bool:
        """Whether an entry is sound and has every parameter that lacks a default."""
        if not entry.sound or entry.agent is None:
            return False
        declared = parameters_of(entry.agent.cls)
        missing = [n for n, p in declared.items() if p.default is REQUIRED and n not in entry.given]
        for name in missing:
            self.document.report(entry.place, f"'{entry.label}' needs the parameter '{name}'.")
        return not missing


def check_label(document: Document, place: Place, label: str) -> bool:
    if label.strip() and label.isprintable():
        return True
    document.report(place, f"{label!r} cannot be a name. Use printable text on one line.")
    return False


def read_wrappers(document: Document, place: Place, items: Any) -> tuple[Placed, ...] | None:
    """A list of wrappers, or None if one is faulty."""
    items = listed(items)
    items = items if isinstance(items, list) else [items]
    found = [read_wrapper(document, (*place, i), item) for i, item in enumerate(items)]
    return None if None in found else tuple(filter(None, found))


def read_wrapper(document: Document, place: Place, item: Any) -> Placed | None:
    path, kwargs = (
        next(iter(item.items())) if isinstance(item, dict) and len(item) == 1 else (item, {})
    )
    if not isinstance(path, str) or not isinstance(kwargs, dict | None):
        example = "{gymnasium.wrappers.ClipReward: {max_reward: 1}}"
        document.report(place, f"expected a wrapper such as {example}, but found {shown(item)}.")
        return None
    try:
        wrapper = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        known = [f"gymnasium.wrappers.{name}" for name in gymnasium.wrappers.__all__]
        nearest = f"gymnasium.wrappers.{path.rpartition('.')[2]}"
        fix = suggest(nearest, known) if "gym" in path or "." not in path else "Write module.Class."
        document.report(place, f"cannot import the wrapper '{path}': {summarise(error)}. {fix}")
        return None
    if not check_keywords(document, (*place, path), path, wrapper, kwargs or {}):
        return None
    return WrapperSpec(path, kwargs or {}), place


def check_keywords(
    document: Document, place: Place, name: str, function: Any, keywords: Mapping[str, Any]
) -> bool:
    """Report keywords that `function` does not take, and switches set to something else."""
    try:
        declared = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return True  # calling it will tell
    open_ended = any(each.kind is each.VAR_KEYWORD for each in declared.values())
    known: Iterable[str] = [key for key in declared if key != "env"]
    problems = {}
    for key, value in keywords.items():
        if key == "max_episode_steps" and key not in declared:
            problems[key] = f"'{key}' belongs to the matchup. Move it out, beside 'env'."
        elif key not in declared and not open_ended:
            problems[key] = f"{name} has no option '{key}'. {suggest(str(key), known)}"
        elif key in declared and type(declared[key].default) is bool and isinstance(value, str):
            problems[key] = f"'{key}' should be true or false, not {shown(value)}."
    for key, problem in problems.items():
        document.report((*place, key), problem)
    return not problems
