"""The state of a process that scripts commonly change, and that must not reach other code."""

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium


@contextlib.contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Afterwards, the working folder and the environment's variables are as they were."""
    previous, variables = Path.cwd(), dict(os.environ)
    with contextlib.suppress(OSError):  # a cluster's machine need not have the folder
        os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(previous)
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update({k: v for k, v in variables.items() if os.environ.get(k) != v})


@contextlib.contextmanager
def absolute_search_path() -> Iterator[None]:
    """A notebook has '' on `sys.path`, which would follow a change of the working folder."""
    if "" not in sys.path:
        yield
        return
    here = sys.path[sys.path.index("")] = f"{Path.cwd()}{os.sep}"
    try:
        yield
    finally:
        sys.path[:] = ["" if each == here else each for each in sys.path]


@contextlib.contextmanager
def undoing_registrations(is_local: Callable[[str], bool]) -> Iterator[None]:
    """Those of local code, with Gymnasium. A library, imported once, keeps the ids that it adds."""
    before = dict(gymnasium.registry)
    try:
        with warnings.catch_warnings():  # zoo's registry reports what really is a clash
            warnings.filterwarnings("ignore", ".*Overriding environment")
            yield
    finally:
        for name, spec in list(gymnasium.registry.items()):
            if before.get(name) is spec:
                continue
            if name in before:
                gymnasium.registry[name] = before[name]
            elif any(each == "__main__" or is_local(each) for each in makers_of(spec)):
                del gymnasium.registry[name]


def makers_of(spec: Any) -> set[str]:
    """The modules that a Gymnasium registration refers to."""
    named = {spec.entry_point.partition(":")[0]} if isinstance(spec.entry_point, str) else set()
    return named | set(modules_in([spec.entry_point, spec.kwargs]))


def modules_in(value: Any) -> Iterator[str]:
    """The modules that define a value's functions, classes and objects."""
    if isinstance(value, functools.partial):
        value = [value.func, value.args, value.keywords]
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from modules_in(item)
    elif isinstance(module := getattr(value, "__module__", None), str):
        yield module
