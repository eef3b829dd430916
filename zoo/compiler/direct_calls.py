"""A quicker way into compiled code, for a caller whose arguments never change type.

Numba looks at every argument of every call, which takes longer than a step of most agents.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import typeof, types

from zoo.compiler.dispatch import detach, dispatcher
from zoo.compiler.lowering import methods_of

shared_dispatcher = functools.lru_cache(256)(dispatcher)  # which spares each run a digest


class DirectCalls:
    """Wraps a compiled object, and ties each method to the argument types of its first call.

    Other types are not noticed, and an array of another shape would be read out of bounds.
    """

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._target, name)

        def first_call(*args: Any) -> Any:
            result = method(*args)
            setattr(self, name, direct(self._target, name, args) or method)
            return result

        return first_call


def direct(target: Any, name: str, args: tuple[Any, ...]) -> Callable[..., Any] | None:
    """The machine code that was compiled for exactly these arguments, if there is any."""
    if name not in methods_of(target._plain):  # it is `interpreted`
        return None
    entry: Any = shared_dispatcher(methods_of(target._plain)[name])
    code = entry.overloads.get(tuple(map(typeof, (target, *args))))
    if code is None:
        return None
    bound = functools.partial(code.entry_point, target)
    if isinstance(code.signature.return_type, types.Number | types.NoneType):
        return bound
    return lambda *args: detach(bound(*args))
