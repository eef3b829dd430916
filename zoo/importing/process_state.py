"""Undoes what scripts often change in a process: its folder, variables and Gymnasium ids."""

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
    """Run a block in `folder`, and then restore the working folder and environment variables."""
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
    """Inside this block, make the '' that a notebook has on `sys.path` an absolute path.

    Otherwise its meaning would change with the working folder.
    """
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
    """After this block, undo the Gymnasium registrations that local code made in it.

    The ids that a library adds are kept, because a library is imported only once.
    """
    before = dict(gymnasium.registry)
    try:
        with warnings.catch_warnings():  # zoo's registry reports the real clashes itself
            warnings.filterwarnings("ignore", ".*Overriding environment")
            yield
    finally:
        for name, spec in list(gymnasium.registry.items()):
            if before.get(name) is spec:
                continue
            if name in before:
                gymnasium.registry[name] = before[name]
            elif any(
                each == "__main__" or is_local(each) for each in modules_of_registration(spec)
            ):
                del gymnasium.registry[name]


def modules_of_registration(spec: Any) -> set[str]:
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
