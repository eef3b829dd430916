"""What code outside zoo has taught Numba, with `@overload`, `@register_jitable` and the like."""

import itertools
from collections import defaultdict
from typing import Any

from numba.core import imputils
from numba.core.typing import templates
from numba.core.utils import stream_list

from zoo.compiler.ownership import is_ours, package_of


def is_foreign(definition: Any) -> bool:
    return package_of(definition) != "numba" and not is_ours(definition)


class Extensions:
    """Follows Numba's registries, which only ever grow."""

    def __init__(self) -> None:
        self.new_globals = stream_list(templates.builtin_registry.globals)
        self.new_attributes = stream_list(templates.builtin_registry.attributes)
        self.new_lowerings = stream_list(imputils.builtin_registry.functions)
        # Each is by the id of a function, which the registries keep alive.
        self.jitable: dict[int, list[Any]] = defaultdict(list)  # `@register_jitable`'s templates
        self.overloaded: set[int] = set()
        self.names: set[str] = set()  # of overloaded functions, methods and attributes
        self.has_operators = False

    def refresh(self) -> None:
        for function, kind in next(self.new_globals):
            for template in getattr(kind, "templates", ()):
                chooser = getattr(template, "_overload_func", None)
                if getattr(chooser, "__qualname__", "").startswith("register_jitable."):
                    if is_foreign(function):
                        self.jitable[id(function)].append(template)
                elif chooser and is_foreign(chooser):
                    self.add(function)
        for template in next(self.new_attributes):
            chooser = getattr(template, "_overload_func", None)
            if chooser and is_foreign(chooser):
                self.names.add(template._attr)
        for implementation, function, _ in next(self.new_lowerings):
            if callable(function) and is_foreign(implementation):
                self.add(function)

    def add(self, function: Any) -> None:
        self.overloaded.add(id(function))
        if package_of(function) in ("builtins", "numpy", "math"):
            self.names.add(getattr(function, "__name__", ""))
        self.has_operators |= package_of(function) == "_operator"


extensions = Extensions()


def jitable_options(function: Any) -> list[dict[str, Any]]:
    """The options with which Numba compiles a user's plain function, if it has been told to."""
    extensions.refresh()
    return [each._jit_options for each in extensions.jitable.get(id(function), [])]


def forget_compiled_helpers() -> None:
    """Numba keeps each plain function that it has compiled, though its globals may have changed."""
    extensions.refresh()
    for template in itertools.chain(*extensions.jitable.values()):
        template._impl_cache.clear()
