"""Which code is ours, and so runs unchecked."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from zoo.importing.installed import own_packages


def package_of(definition: Callable[..., Any]) -> str:
    """Where a function or class was written. `functools.wraps` can change a `__module__`."""
    is_function = isinstance(definition, FunctionType)
    module = definition.__globals__.get("__name__") if is_function else None
    return str(module or getattr(definition, "__module__", "")).partition(".")[0]


def is_ours(definition: Callable[..., Any]) -> bool:
    return package_of(definition) in own_packages()
