"""Digests of the plain data that an environment holds, to tell whether two of them differ."""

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

DEPTH, MOST_VALUES = 5, 20_000  # of one attribute, that are looked at
CLOCKS = (time.time, time.time_ns, time.monotonic, time.perf_counter, time.perf_counter_ns)
STARTED = [clock() for clock in CLOCKS]


def digest(value: Any) -> bytes:
    clocks = [(start, clock()) for start, clock in zip(STARTED, CLOCKS, strict=True)]
    found = hashlib.sha256()
    for each in itertools.islice(data_in(value, DEPTH), MOST_VALUES):
        if isinstance(each, np.ndarray):
            found.update(each.tobytes())
        elif not any(is_reading(each, start, now) for start, now in clocks):
            found.update(repr(each).encode(errors="replace"))
    return found.digest()


def is_reading(value: Any, start: float, now: float) -> bool:
    """Of a clock, since this module was imported."""
    return (
        type(value) in (int, float) and start - 1 <= value <= now and (value % 1 > 0 or value > 1e9)
    )


def data_in(value: Any, depth: int) -> Iterator[Any]:
    """Numbers, arrays and rows of text. A text on its own is more often a path or a name."""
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


def with_texts(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """An instance's words count, as a goal may be one. Its paths and ids do not."""
    return {k: [v] if isinstance(v, str) and v.isalpha() else v for k, v in namespace.items()}


def instance_data(env: Env) -> Digests:
    """The attributes of an environment and of its wrappers."""
    each_layer = (
        digests_in(type(each).__name__, with_texts(vars(each)))
        for each in layers(env)
        if can_learn(each)
    )
    return {name: found for layer in each_layer for name, found in layer.items()}


def local_modules() -> set[str]:
    loaded = list(sys.modules.items())
    files = ((name, getattr(module, "__dict__", {})) for name, module in loaded)
    return {name for name, each in files if isinstance(each.get("__loader__"), LocalCode)}


def module_data(names: Iterable[str]) -> Digests:
    """What all instances share: the globals of these modules, and their classes' attributes."""
    found: Digests = {}
    for name in sorted(set(names) & sys.modules.keys()):
        namespace = vars(sys.modules[name])
        has_clock = any(
            each is time or each is clock for each in namespace.values() for clock in CLOCKS
        )
        timeless = {k: v for k, v in namespace.items() if not (has_clock and type(v) is float)}
        found |= digests_in(name, timeless)  # such a float is likely to be a duration
        for each in namespace.values():
            if isinstance(each, type) and each.__module__ == name:
                found |= digests_in(each.__name__, vars(each))
    return found


def differing(first: Digests, second: Digests) -> list[str]:
    return [name for name in first if name in second and first[name] != second[name]]
