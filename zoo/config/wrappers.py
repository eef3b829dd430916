"""Reads the wrappers that a matchup file names, and checks their options."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium.wrappers

from zoo.config.document import Document, KeyPath
from zoo.config.python_objects import ObjectPacker, name_of
from zoo.config.schema import as_list, format_value
from zoo.interface.errors import suggest, summarise
from zoo.records.spec import WrapperSpec

PlacedWrapper = tuple[WrapperSpec, KeyPath]  # a wrapper, and its place in the file


def read_wrappers(
    document: Document, objects: ObjectPacker, place: KeyPath, items: Any
) -> tuple[PlacedWrapper, ...] | None:
    """Read a list of wrappers, or report its problems and return None."""
    items = as_list(items)
    items = items if isinstance(items, list | tuple) else [items]
    found = [read_wrapper(document, objects, (*place, i), item) for i, item in enumerate(items)]
    return None if None in found else tuple(filter(None, found))


def read_wrapper(
    document: Document, objects: ObjectPacker, place: KeyPath, item: Any
) -> PlacedWrapper | None:
    path, kwargs = (
        next(iter(item.items())) if isinstance(item, dict) and len(item) == 1 else (item, {})
    )
    name, path = name_of(path), objects.path_of(path)
    if not isinstance(path, str) or not isinstance(kwargs, dict | None):
        example = "{gymnasium.wrappers.ClipReward: {max_reward: 1}}"
        document.report(
            place, f"expected a wrapper such as {example}, but found {format_value(item)}."
        )
        return None
    try:
        wrapper = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        known = [f"gymnasium.wrappers.{name}" for name in gymnasium.wrappers.__all__]
        nearest = f"gymnasium.wrappers.{path.rpartition('.')[2]}"
        fix = suggest(nearest, known) if "gym" in path or "." not in path else "Write module.Class."
        document.report(place, f"cannot import the wrapper '{path}': {summarise(error)}. {fix}")
        return None
    problems = keyword_problems(name, wrapper, kwargs or {})
    for key, problem in problems.items():
        document.report((*place, name, key), problem)
    return None if problems else (WrapperSpec(path, kwargs or {}), place)


def keyword_problems(name: str, function: Any, keywords: Mapping[str, Any]) -> dict[str, str]:
    """A message for each keyword that `function` does not take, or that is text for a boolean."""
    try:
        declared = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}  # it has no signature, so only calling it can find a mistake
    open_ended = any(each.kind is each.VAR_KEYWORD for each in declared.values())
    known: Iterable[str] = [key for key in declared if key != "env"]
    problems = {}
    for key, value in keywords.items():
        if key == "max_episode_steps" and key not in declared:
            problems[key] = f"'{key}' belongs to the matchup. Move it out, beside 'env'."
        elif key not in declared and not open_ended:
            problems[key] = f"{name} has no option '{key}'. {suggest(str(key), known)}"
        elif key in declared and type(declared[key].default) is bool and isinstance(value, str):
            problems[key] = f"'{key}' should be true or false, not {format_value(value)}."
    return problems
