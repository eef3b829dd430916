"""The types that a function's numbers would have in plain Python.

Numba has one float64 where Python has two, and they differ: `1.0 / 0` raises, and
`np.float64(1) / 0` is inf. So each variable gets the set of types that it may have. An array, a
range or a tuple gets those of its elements. Where the set has several, a check must satisfy all.
"""

import contextlib
import functools
import itertools
import operator
from collections import defaultdict
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.np.numpy_support import as_dtype

from zoo.compiler.checks.operations import ARITHMETIC, COMPARISONS, NUMBERS, Program, is_expression
from zoo.compiler.checks.widening import as_exponent_of, is_from_math, to_64_bits, to_float
from zoo.compiler.ownership import package_of
from zoo.interface.agent import Transition

Types = frozenset[type]

UNKNOWN: Types = frozenset({object})
AMBIGUOUS = (types.boolean, types.int64, types.float64)
PASSING_ON = ("getitem", "static_getitem", "getiter", "iternext", "pair_first", "exhaust_iter")
TRANSITION = {"reward": float, "progress": float, "terminated": bool, "truncated": bool}


def is_numpy(possible: Types) -> bool:
    """Whether a value is sure to be NumPy's."""
    return bool(possible) and all(issubclass(each, np.generic) for each in possible)


def numpy_type(kind: Any) -> Types:
    kind = kind.dtype if isinstance(kind, types.Array | types.NumpyFlatType) else kind
    return frozenset({as_dtype(kind).type}) if isinstance(kind, NUMBERS) else UNKNOWN


def built_in_type(kind: Any) -> Types:
    if isinstance(kind, types.Integer | types.Float):
        return frozenset({int if isinstance(kind, types.Integer) else float})
    return frozenset({bool}) if kind == types.boolean else UNKNOWN


def any_type(kind: Any) -> Types:
    """All that Numba's type alone leaves possible."""
    return numpy_type(kind) | (built_in_type(kind) if kind in AMBIGUOUS else frozenset())


@functools.cache
def result_types(function: Any, *operands: Types) -> Types:
    """Found by trying each combination. One that Python refuses has no result."""
    found: set[type] = set()
    for combination in itertools.product(*operands):
        with contextlib.suppress(TypeError, ValueError), np.errstate(all="ignore"):
            found.add(type(function(*(example(function, each) for each in combination))))
    return frozenset(found)


def example(function: Any, cls: type) -> Any:
    return 1 if cls is bool and function is operator.invert else cls(1)  # `~True` warns


class PythonTypes:
    """Maps a program's variables to their possible types."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.found: dict[str, Types] = defaultdict(frozenset)
        self.written: dict[str, list[Any]] = defaultdict(list)  # the values of each attribute
        for statement in program.statements:
            if isinstance(statement, ir.SetAttr):
                self.written[statement.attr].append(statement.value)
        growing = True
        while growing:
            growing = False
            for statement in program.assignments:
                name, kind = statement.target.name, program.type_of(statement.target)
                possible = self.infer(statement.value, kind)
                if object in possible:
                    possible = any_type(kind)
                if not possible <= self.found[name]:
                    self.found[name] |= possible
                    growing = True

    def __getitem__(self, variable: Any) -> Types:
        return self.found[variable.name]

    def union(self, variables: list[Any]) -> Types:
        return frozenset().union(*(self[each] for each in variables))

    def infer(self, value: Any, kind: Any) -> Types:
        if isinstance(value, ir.Var):
            return self[value]
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            return of_constant(value.value)
        if not isinstance(value, ir.Expr):
            return UNKNOWN
        if value.op in ("null", "undef"):
            return frozenset()
        if value.op == "static_getitem" and (known := self.of_unpacked(value)) is not None:
            return known
        if value.op in PASSING_ON:
            return self[value.value]
        if value.op == "build_tuple" and isinstance(kind, types.UniTuple):
            return self.union(value.items)
        if value.op == "getattr":
            return self.of_attribute(self.program.type_of(value.value), value.attr, kind)
        if value.op == "call":
            callee = self.program.type_of(value.func)
            if isinstance(callee, types.BoundFunction):
                return self.of_method(callee.this, value.func, kind)
        return self.of_operation(*self.program.operation(value), kind)

    def of_unpacked(self, item: Any) -> Types | None:
        """One of the variables in `for i, x in enumerate(values)`, or in a loop over a `zip`."""
        source = item
        for step in ("exhaust_iter", "pair_first", "iternext", "getiter", "call"):
            source = self.program.origin(source.value)
            if not is_expression(source, step):
                return None
        function, operands = self.program.operation(source)
        if function is enumerate:
            return self[operands[0]] if item.index else frozenset({int})
        return self[operands[item.index]] if function is zip else None

    def of_attribute(self, owner: Any, name: str, kind: Any) -> Types:
        if isinstance(owner, types.Module):
            return of_constant(getattr(owner.pymod, name))
        if isinstance(owner, types.Array) and name in ("shape", "size", "ndim"):
            return frozenset({int})
        if getattr(owner, "instance_class", None) is Transition and name in TRANSITION:
            return frozenset({TRANSITION[name]})
        if name in getattr(owner, "python_types", ()):
            return frozenset(owner.python_types[name]) | self.union(self.written[name])
        return UNKNOWN

    def of_method(self, owner: Any, method: Any, kind: Any) -> Types:
        name = getattr(self.program.origin(method), "attr", "")
        if isinstance(owner, types.Array | types.Number):
            return built_in_type(kind) if name == "item" else numpy_type(kind)
        if isinstance(owner, types.NumPyRandomGeneratorType):
            return numpy_type(kind) if name == "integers" else built_in_type(kind)
        return UNKNOWN

    def of_operation(self, function: Any, operands: list[Any], kind: Any) -> Types:
        possible = [self[each] for each in operands]
        if function in (to_64_bits, to_float, as_exponent_of):
            return possible[0]
        is_ufunc = isinstance(function, np.ufunc) and (len(operands), 1) == (
            function.nin,
            function.nout,
        )
        if function in ARITHMETIC or function in COMPARISONS or is_ufunc:
            if any(object in each for each in possible):
                return UNKNOWN
            found = result_types(function, *possible)
            if function is operator.pow and isinstance(kind, types.Float):  # as is `2 ** -1`
                return frozenset(float if each is int else each for each in found)
            return found or (UNKNOWN if all(possible) else found)
        if function in (min, max) or (function is round and len(operands) == 2):
            return self.union(operands[:1] if function is round else operands)
        if function is range:
            return frozenset({int})
        if function in (int, float, bool, len, round, operator.not_) or is_from_math(function):
            return built_in_type(kind)
        if isinstance(function, (np.ufunc, *NUMBERS)) or is_from_numpy(function):
            return numpy_type(kind)
        return UNKNOWN


def is_from_numpy(function: Any) -> bool:
    """`np.random` is left out, since it returns Python's numbers."""
    module = getattr(function, "__module__", None) or ""
    return package_of(function) == "numpy" and not module.startswith("numpy.random")


def of_constant(value: Any) -> Types:
    if isinstance(value, tuple) and len(set(map(type, value))) == 1:
        return of_constant(value[0])
    is_number = type(value) in (bool, int, float) or isinstance(value, np.integer | np.floating)
    return frozenset({type(value)}) if is_number else UNKNOWN
