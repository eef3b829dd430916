"""Hashes the plain data that an environment holds, to tell whether two instances differ."""

import hashlib
import itertools
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from zoo.environments.making import Env, layers
from zoo.environments.wrapper_state import can_learn
from zoo.importing.local_code import LocalCode

Digests = dict[str, bytes]  # by the name of an attribute

MAX_DEPTH, MAX_VALUES = 5, 20_000  # how much of one attribute is hashed
CLOCKS = (time.time, time.time_ns, time.monotonic, time.perf_counter, time.perf_counter_ns)
STARTED = [clock() for clock in CLOCKS]


def digest(value: Any) -> bytes:
    """Hash the data in a value. Timestamps are left out, since they always differ."""
    clocks = [(start, clock()) for start, clock in zip(STARTED, CLOCKS, strict=True)]
    found = hashlib.sha256()
    for each in itertools.islice(data_in(value, MAX_DEPTH), MAX_VALUES):
        if isinstance(each, np.ndarray):
            found.update(each.tobytes())
        elif not any(is_timestamp(each, start, now) for start, now in clocks):
            found.update(repr(each).encode(errors="replace"))
    return found.digest()


def is_timestamp(value: Any, start: float, now: float) -> bool:
    """Whether a value looks like a reading of a clock, taken between `start` and `now`."""
    return (
        type(value) in (int, float) and start - 1 <= value <= now and (value % 1 > 0 or value > 1e9)
    )


def data_in(value: Any, depth: int) -> Iterator[Any]:
    """Yield the numbers, arrays and listed strings in a value.

    A string outside a list is skipped, because it is usually a path or a name.
    """
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, np.ndarray | np.generic):
        yield from data_in(value.tolist(), depth) if value.dtype.hasobject else [np.asarray(value)]
    elif not depth or callable(value) or isinstance(value, gymnasium.Env | ModuleType):
        return
    elif isinstance(value, list | tuple | deque | set | frozenset):
        for item in value:
            yield from [item] if isinstance(item, str) else data_in(item, depth - 1)
    elif isinstance(value, Mapping) or hasattr(value, "__dict__"):
        for item in list((value if isinstance(value, Mapping) else vars(value)).values()):
            yield from data_in(item, depth - 1)


def digests_in(label: str, namespace: Mapping[str, Any]) -> Digests:
    skipped = ("__", "_np_random", "_cached_spec", "spec")
    names = [name for name in namespace if not name.startswith(skipped)]
    return {f"{label}.{name}": digest(namespace[name]) for name in names}


def with_words_as_lists(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Put each single-word string in a list, so that it is hashed.

    A word may be part of the task, such as a goal's colour. Paths and ids are not.
    """
    return {k: [v] if isinstance(v, str) and v.isalpha() else v for k, v in namespace.items()}


def instance_data(env: Env) -> Digests:
    """Hash each attribute of an environment and of its wrappers."""
    each_layer = (
        digests_in(type(each).__name__, with_words_as_lists(vars(each)))
        for each in layers(env)
        if can_learn(each)
    )
    return {name: found for layer in each_layer for name, found in layer.items()}


def local_modules() -> set[str]:
    """The names of the imported modules that come from the user's local files."""
    loaded = list(sys.modules.items())
    files = ((name, getattr(module, "__dict__", {})) for name, module in loaded)
    return {name for name, each in files if isinstance(each.get("__loader__"), LocalCode)}


def module_data(names: Iterable[str]) -> Digests:
    """Hash the data that all instances share: these modules' globals and class attributes."""
    found: Digests = {}
    for name in sorted(set(names) & sys.modules.keys()):
        namespace = vars(sys.modules[name])
        has_clock = any(
            each is time or each is clock for each in namespace.values() for clock in CLOCKS
        )
        # In a module that imports a clock, a float is likely to be a duration.
        kept = {k: v for k, v in namespace.items() if not (has_clock and type(v) is float)}
        found |= digests_in(name, kept)
        for each in namespace.values():
            if isinstance(each, type) and each.__module__ == name:
                found |= digests_in(each.__name__, vars(each))
    return found


def differing(first: Digests, second: Digests) -> list[str]:
    """The names that both have, but with different digests."""
    return [name for name in first if name in second and first[name] != second[name]]
