"""The way from Python into compiled code."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from zoo.compiler.cache import DiskCache
from zoo.compiler.checks.pipeline import CheckedCompiler, CheckedInliningCompiler
from zoo.compiler.digest import digest
from zoo.compiler.extensions import forget_compiled_helpers
from zoo.compiler.inlining import InliningCompiler
from zoo.compiler.optimising import OptimisingCompiler
from zoo.compiler.ownership import is_ours
from zoo.interface import decorators

# No fast-math: every engine must round alike. Unchecked, division by zero gives inf or NaN.
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {**OPTIONS, "forceinline": True, "pipeline_class": InliningCompiler}
BORROWERS = frozenset((np.ndarray, tuple))  # the results that `detach` looks into

dispatchers: dict[str, Callable[..., Any]] = {}


def inlined_options(function: Callable[..., Any]) -> dict[str, Any]:
    if not is_ours(function):
        return {**INLINED, "pipeline_class": CheckedInliningCompiler}
    return {**INLINED, "forceinline": not hasattr(function, "_zoo_not_inlined")}


def register_marked_functions() -> None:
    while decorators.unregistered:
        function = decorators.unregistered.pop()
        register_jitable(**inlined_options(function))(function)


def dispatcher(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, compiled or loaded from disk when it first meets each signature."""
    register_marked_functions()
    code_digest = digest(function)
    if code_digest not in dispatchers:
        options: dict[str, Any] = {**OPTIONS, "nogil": True}  # a worker must notice its parent die
        options["pipeline_class"] = OptimisingCompiler if is_ours(function) else CheckedCompiler
        if not is_ours(function):
            forget_compiled_helpers()
        entry = numba.njit(**options)(function)
        entry._cache = DiskCache(code_digest)
        dispatchers[code_digest] = entry
    return dispatchers[code_digest]


def detach(result: Any) -> Any:
    """Copy arrays that compiled code only borrowed, so that Python can keep them."""
    if type(result) is np.ndarray:
        return result.copy() if result.base is None else result
    if type(result) is tuple and np.ndarray in map(type, result):
        return tuple(map(detach, result))
    return result


def entry_point(function: Callable[..., Any]) -> Callable[..., Any]:
    """What Python calls for `function`. Nothing is compiled, or even digested, until it does."""
    entry = None

    def method(*args: Any, **kwargs: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher(function)
        result = entry(*args, **kwargs)
        return detach(result) if type(result) in BORROWERS else result

    return method


shared_entry_point = functools.lru_cache(256)(entry_point)


class Compilation(event.Listener):  # type: ignore[misc]
    """Reports the outermost of Numba's nested compilations."""

    def __init__(self, started: Callable[[], None], ended: Callable[[], None]) -> None:
        self.started, self.ended, self.depth = started, ended, 0

    def on_start(self, _: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.started()

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.ended()


@contextlib.contextmanager
def on_compile(started: Callable[[], None], ended: Callable[[], None]) -> Iterator[None]:
    """Call back around each stretch of compiling, or of loading from the cache."""
    with event.install_listener("numba:compiler_lock", Compilation(started, ended)):
        yield
