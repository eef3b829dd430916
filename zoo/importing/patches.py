"""Notices when code changes the installed modules that define environments.

A twin imitates a class as its library wrote it, so a patched one must not be replaced by it. And a
patch stays in its process, where it would reach the runs of other matchups.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from zoo.importing.installed import own_packages

DEPTH = 4  # of nested data that is compared by content

contents: dict[str, dict[str, Any]] = {}  # of each watched module, when it was first seen
#: The modules behind zoo's own twins and models, which are known never to change themselves.
constant: set[str] = set()


def watch(is_local: Callable[[str], bool] = lambda name: False) -> None:
    """Remember the modules of the environments and wrappers that are imported by now."""
    for name in {cls.__module__ for cls in subclasses(gymnasium.Env)} - contents.keys():
        if name in sys.modules and name != "__main__" and not is_local(name):
            for each in with_siblings(name) - contents.keys():
                contents[each] = content_of(sys.modules[each])


def watch_as_constant() -> None:
    if not constant:
        watch()
        ours = {"gymnasium", *own_packages()}
        constant.update(name for name in contents if name.partition(".")[0] in ours)


def accept_changes() -> None:
    """Take the other modules as they are now: a library may fill a cache as it runs."""
    for name in (contents.keys() - constant) & sys.modules.keys():
        contents[name] = content_of(sys.modules[name])


def found(modules: Iterable[str] = contents) -> list[str]:
    """The dotted names of what has changed in these modules, or else in all watched ones."""
    changed = []
    for name in sorted(sys.modules.keys() & set(modules)):
        old, new = contents[name], content_of(sys.modules[name])
        added = (key for key in new if "." in key and key.partition(".")[0] in old)  # to a class
        keys = dict.fromkeys([*old, *added])
        changed += [f"{name}.{key}" for key in keys if old.get(key) != new.get(key)]
    return changed


def state() -> list[dict[str, Any]]:
    """Of the constant modules, to compare before and after some code has run."""
    return [content_of(sys.modules[name]) for name in sorted(constant & sys.modules.keys())]


def on_instance(instance: object) -> list[str]:
    """The methods that have been replaced on this one object."""
    cls = type(instance)
    return [f"{cls.__name__}.{name}" for name in vars(instance) if callable(getattr(cls, name, 0))]


def modules_of(classes: Iterable[type]) -> set[str]:
    """The watched modules that these classes run on."""
    names = {base.__module__ for cls in classes for base in cls.__mro__} & contents.keys()
    return {each for name in names & sys.modules.keys() for each in with_siblings(name)}


def subclasses(cls: type) -> Iterator[type]:
    yield cls
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield from subclasses(child)


def with_siblings(name: str) -> set[str]:
    """A module, and those of its own package that it uses."""
    values = vars(sys.modules[name]).values()
    used = {each.__name__ for each in values if type(each) is ModuleType}
    used |= {each.__module__ or "" for each in values if type(each) is FunctionType}
    package = name.rpartition(".")[0]
    siblings = {each for each in used if package and each.rpartition(".")[0] == package}
    return {name, *(siblings & sys.modules.keys())}


def content_of(module: ModuleType) -> dict[str, Any]:
    content = dict(members(vars(module)))
    for name, value in list(vars(module).items()):
        if isinstance(value, type) and value.__module__ == module.__name__:
            content |= {f"{name}.{key}": member for key, member in members(vars(value))}
    return content


def members(namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Without what Python keeps there for itself, and what only rendering reads."""
    for name, value in list(namespace.items()):
        if type(value) is FunctionType or not (name.startswith("__") or name == "metadata"):
            yield name, frozen(value, DEPTH)


def frozen(value: Any, depth: int) -> Any:
    """Something that compares equal for as long as `value` stays the same."""
    if isinstance(value, int | float | str | bytes | np.generic | None):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if depth and isinstance(value, list | tuple | set | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return [frozen(item, depth - 1) for item in items]
    if depth and type(value) is FunctionType:
        defaults = (value.__defaults__, value.__kwdefaults__)
        return value, value.__code__, *(frozen(each, depth - 1) for each in defaults)
    return id(value)
