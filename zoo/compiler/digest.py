"""A digest of all that Numba would bake into a function's machine code.

It is taken from the objects in memory, not from files, so a file that is edited after its import
cannot put old code into the cache under a new name.
"""

import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numpy as np

# Their versions are part of every cache key, so their code need not be followed.
VERSIONED = ("numba", "numpy")


def digest(*values: object) -> str:
    seen: set[int] = set()
    facts = [fact for value in values for fact in describe(value, (), seen)]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:32]


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that some code uses, its inner functions included."""
    inner = [c for c in code.co_consts if isinstance(c, CodeType)]
    return [*code.co_names, *(name for c in inner for name in names_in(c))]


def describe(value: object, names: tuple[str, ...], seen: set[int]) -> Iterator[str]:
    """Facts about `value`. Of a module, only the attributes in `names` matter."""
    if isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in VERSIONED:
            for name in names:
                if name in vars(value):
                    others = tuple(other for other in names if other != name)
                    yield from describe(vars(value)[name], others, seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from describe(value.co_consts, (), seen)
    elif isinstance(value, tuple | list):
        yield f"{type(value).__name__} {len(value)}"
        for item in value:
            yield from describe(item, (), seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type):
        yield f"{value.__module__}.{value.__qualname__} {getattr(value, '_fields', ())}"
        yield repr(getattr(value, "_field_defaults", None) or getattr(value, "__members__", None))
    elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        yield from describe_function(function, seen)
    else:
        yield repr(value)  # one that holds an address only costs a recompilation


def describe_function(function: FunctionType, seen: set[int]) -> Iterator[str]:
    yield f"{function.__module__}.{function.__qualname__}"
    if id(function) in seen or function.__module__.partition(".")[0] in VERSIONED:
        return
    seen.add(id(function))
    names = tuple(dict.fromkeys(names_in(function.__code__)))
    yield from describe((function.__code__, function.__defaults__), (), seen)
    for cell in function.__closure__ or ():
        yield from describe(cell.cell_contents, names, seen)
    for name in names:
        if name in function.__globals__:
            yield from describe(function.__globals__[name], names, seen)
