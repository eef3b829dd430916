"""Whether an object's numbers would be Python's or NumPy's, which the checks need to know."""

import dis
import functools
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

NumberTypes = tuple[tuple[str, tuple[type, ...]], ...]  # each attribute's possible types

CONSTANT = ("LOAD_CONST", "LOAD_SMALL_INT")
EITHER = {
    "b": (bool, np.bool_),
    "i": (int, np.int64),
    "u": (int, np.int64),
    "f": (float, np.float64),
}


def number_types(values: Mapping[str, Any], methods: tuple[FunctionType, ...]) -> NumberTypes:
    """A hyperparameter or a counter keeps its first type. Other numbers may become either."""
    found = []
    for name, value in sorted(values.items()):
        if type(value) in (bool, int, float) or isinstance(value, np.bool_ | np.number):
            possible: tuple[type, ...] = (type(value),)
            if name in reassigned(methods, type(value) in (bool, int, float)):
                kind = np.dtype(type(value))
                possible += () if kind == np.float32 else EITHER.get(kind.kind, ())
            found.append((name, tuple(dict.fromkeys(possible))))
    return tuple(found)


@functools.lru_cache(256)
def reassigned(methods: tuple[FunctionType, ...], except_by_constants: bool) -> frozenset[str]:
    """The attributes that some method assigns, perhaps not counting `x = 0` and `x += 1`."""
    names = set()
    for method in methods:
        for code in with_inner_functions(method.__code__):
            steps = list(dis.get_instructions(code))
            for at, step in enumerate(steps):
                is_store = step.opname == "STORE_ATTR"
                if is_store and not (except_by_constants and stores_constant(steps[: at + 1])):
                    names.add(step.argval)
    return frozenset(names)


def with_inner_functions(code: Any) -> list[Any]:
    inner = [each for each in code.co_consts if isinstance(each, type(code))]
    return [code, *(deeper for each in inner for deeper in with_inner_functions(each))]


def stores_constant(steps: list[dis.Instruction]) -> bool:
    """Whether the bytecode ends as that of `self.x = 0` or of `self.x += 1` does."""
    in_place = [step.opname for step in steps[-3:-1]] == ["BINARY_OP", "SWAP"]
    first, *others = steps[-4:] if in_place else steps[-3:]
    is_direct = in_place or others[0].opname.startswith("LOAD_FAST")
    return first.opname in CONSTANT and is_direct and not any(s.is_jump_target for s in others)
