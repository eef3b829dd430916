"""Detects monkey patches of the installed modules that define environments.

A twin imitates a class as its library wrote it, so it must not stand in for a patched class. A
patch also stays in its process, where it would affect the runs of other matchups.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from zoo.importing.installed import own_packages

DEPTH = 4  # how deep nested data is compared by content

snapshots: dict[str, dict[str, Any]] = {}  # of each watched module, from when it was first seen
#: The watched modules of Gymnasium and zoo. These never modify themselves, so any change is a
#: patch.
constant: set[str] = set()


def watch(is_local: Callable[[str], bool] = lambda name: False) -> None:
    """Take a snapshot of each newly imported module that defines an environment or a wrapper."""
    for name in {cls.__module__ for cls in subclasses(gymnasium.Env)} - snapshots.keys():
        if name in sys.modules and name != "__main__" and not is_local(name):
            for each in with_siblings(name) - snapshots.keys():
                snapshots[each] = snapshot_of(sys.modules[each])


def watch_as_constant() -> None:
    """On the first call, start to watch the imported modules, and fill in `constant`."""
    if not constant:
        watch()
        ours = {"gymnasium", *own_packages()}
        constant.update(name for name in snapshots if name.partition(".")[0] in ours)


def accept_changes() -> None:
    """Renew the snapshots of the modules outside `constant`, which may fill caches as they run."""
    for name in (snapshots.keys() - constant) & sys.modules.keys():
        snapshots[name] = snapshot_of(sys.modules[name])


def changed_names(modules: Iterable[str] = snapshots) -> list[str]:
    """The dotted names of what has changed in these modules (by default, in all watched ones)."""
    changed = []
    for name in sorted(sys.modules.keys() & set(modules)):
        old, new = snapshots[name], snapshot_of(sys.modules[name])
        added = (key for key in new if "." in key and key.partition(".")[0] in old)  # to a class
        keys = dict.fromkeys([*old, *added])
        changed += [f"{name}.{key}" for key in keys if old.get(key) != new.get(key)]
    return changed


def snapshot_of_constant() -> list[dict[str, Any]]:
    """A snapshot of the `constant` modules, to compare before and after some code has run."""
    return [snapshot_of(sys.modules[name]) for name in sorted(constant & sys.modules.keys())]


def on_instance(instance: object) -> list[str]:
    """The methods that have been replaced on this one object."""
    cls = type(instance)
    return [f"{cls.__name__}.{name}" for name in vars(instance) if callable(getattr(cls, name, 0))]


def modules_of(classes: Iterable[type]) -> set[str]:
    """The watched modules that define these classes and their bases, with their siblings."""
    names = {base.__module__ for cls in classes for base in cls.__mro__} & snapshots.keys()
    return {each for name in names & sys.modules.keys() for each in with_siblings(name)}


def subclasses(cls: type) -> Iterator[type]:
    yield cls
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield from subclasses(child)


def with_siblings(name: str) -> set[str]:
    """The name of a module, and the names of the modules in its package that it uses."""
    values = vars(sys.modules[name]).values()
    used = {each.__name__ for each in values if type(each) is ModuleType}
    used |= {each.__module__ or "" for each in values if type(each) is FunctionType}
    package = name.rpartition(".")[0]
    siblings = {each for each in used if package and each.rpartition(".")[0] == package}
    return {name, *(siblings & sys.modules.keys())}


def snapshot_of(module: ModuleType) -> dict[str, Any]:
    """A comparable copy of a module's globals and of its classes' attributes."""
    content = dict(members(vars(module)))
    for name, value in list(vars(module).items()):
        if isinstance(value, type) and value.__module__ == module.__name__:
            content |= {f"{name}.{key}": member for key, member in members(vars(value))}
    return content


def members(namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Comparable copies of a namespace's values, without dunder data and rendering `metadata`."""
    for name, value in list(namespace.items()):
        if type(value) is FunctionType or not (name.startswith("__") or name == "metadata"):
            yield name, comparable(value, DEPTH)


def comparable(value: Any, depth: int) -> Any:
    """A value that compares equal to an earlier one as long as `value` has not changed."""
    if isinstance(value, int | float | str | bytes | np.generic | None):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if depth and isinstance(value, list | tuple | set | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return [comparable(item, depth - 1) for item in items]
    if depth and type(value) is FunctionType:
        defaults = (value.__defaults__, value.__kwdefaults__)
        return value, value.__code__, *(comparable(each, depth - 1) for each in defaults)
    return id(value)
