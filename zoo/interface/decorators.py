"""Decorators that tell the host what it may compile. They return their target unchanged."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Target = TypeVar("Target", bound=Callable[..., Any])

# Annotates an array attribute of a compiled class. If its last dimension is small, that becomes a
# constant, so that loops over it are unrolled. Each such width then needs its own compilation.
FixedWidth = Annotated["NDArray[Any]", "fixed width"]

# The `@compiled` functions that the compiler has yet to register with Numba. They wait here because
# Numba is slow to import, and the decorator must not import it.
unregistered: list[Callable[..., Any]] = []


def compiled(target: Target) -> Target:
    """Let the host compile a class's methods, or a function that compiled code calls.

    The constructor always runs in Python. The decorator is not inherited: a subclass without it
    runs in Python, and so does an object whose methods use an attribute that cannot be compiled.

    Outside zoo's own packages, compiled code checks its indices and its arithmetic: it gives the
    same result as Python, or raises an error that names the line.
    """
    target._zoo_compiled = True  # type: ignore[attr-defined]
    if not isinstance(target, type):
        unregistered.append(target)
    return target


def interpreted(method: Target) -> Target:
    """Keep a method of a compiled class, and its overrides, in Python."""
    method._zoo_interpreted = True  # type: ignore[attr-defined]
    return method


def not_inlined(method: Target) -> Target:
    """Compile a long method of zoo's own once, instead of into each caller, which takes longer."""
    method._zoo_not_inlined = True  # type: ignore[attr-defined]
    return method


def is_compiled(target: object) -> bool:
    return "_zoo_compiled" in getattr(target, "__dict__", ())


def is_interpreted(cls: type, name: str) -> bool:
    return any(hasattr(vars(base).get(name), "_zoo_interpreted") for base in cls.__mro__)
