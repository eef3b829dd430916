"""Infers the types that a function's numbers would have in plain Python.

Numba has one float64 where Python has two that differ: `1.0 / 0` raises, and `np.float64(1) / 0` is
inf. So each variable gets the set of types that it may have. An array, a range or a tuple gets the
types of its elements. If the set has several types, a check must hold for all of them.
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

from zoo.compiler.checks.numba_ir import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    TypedFunction,
    is_expression,
)
from zoo.compiler.checks.widening import as_exponent_of, is_from_math, to_64_bits, to_float
from zoo.compiler.ownership import package_of
from zoo.interface.agent import Transition

Types = frozenset[type]

UNKNOWN: Types = frozenset({object})
AMBIGUOUS = (types.boolean, types.int64, types.float64)
ELEMENT_ACCESS = ("getitem", "static_getitem", "getiter", "iternext", "pair_first", "exhaust_iter")
TRANSITION = {"reward": float, "progress": float, "terminated": bool, "truncated": bool}


def is_numpy(python_types: Types) -> bool:
    """Whether a value is certain to have a NumPy type."""
    return bool(python_types) and all(issubclass(each, np.generic) for each in python_types)


def numpy_type(numba_type: Any) -> Types:
    numba_type = (
        numba_type.dtype
        if isinstance(numba_type, types.Array | types.NumpyFlatType)
        else numba_type
    )
    return frozenset({as_dtype(numba_type).type}) if isinstance(numba_type, NUMBERS) else UNKNOWN


def built_in_type(numba_type: Any) -> Types:
    if isinstance(numba_type, types.Integer | types.Float):
        return frozenset({int if isinstance(numba_type, types.Integer) else float})
    return frozenset({bool}) if numba_type == types.boolean else UNKNOWN


def all_possible_types(numba_type: Any) -> Types:
    """Every Python type that a value of this Numba type could have."""
    return numpy_type(numba_type) | (
        built_in_type(numba_type) if numba_type in AMBIGUOUS else frozenset()
    )


@functools.cache
def result_types(function: Any, *operands: Types) -> Types:
    """The types of a function's result, found by calling it on each combination of types.

    A combination that Python refuses adds no type.
    """
    found: set[type] = set()
    for combination in itertools.product(*operands):
        with contextlib.suppress(TypeError, ValueError), np.errstate(all="ignore"):
            found.add(type(function(*(example(function, each) for each in combination))))
    return frozenset(found)


def example(function: Any, cls: type) -> Any:
    return 1 if cls is bool and function is operator.invert else cls(1)  # `~True` warns


class PythonTypes:
    """Maps a program's variables to their possible types."""

    def __init__(self, program: TypedFunction) -> None:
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
                name, numba_type = statement.target.name, program.type_of(statement.target)
                python_types = self.infer(statement.value, numba_type)
                if object in python_types:
                    python_types = all_possible_types(numba_type)
                if not python_types <= self.found[name]:
                    self.found[name] |= python_types
                    growing = True

    def __getitem__(self, variable: Any) -> Types:
        return self.found[variable.name]

    def union(self, variables: list[Any]) -> Types:
        return frozenset().union(*(self[each] for each in variables))

    def infer(self, value: Any, numba_type: Any) -> Types:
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
        if value.op in ELEMENT_ACCESS:
            return self[value.value]
        if value.op == "build_tuple" and isinstance(numba_type, types.UniTuple):
            return self.union(value.items)
        if value.op == "getattr":
            return self.of_attribute(self.program.type_of(value.value), value.attr, numba_type)
        if value.op == "call":
            callee = self.program.type_of(value.func)
            if isinstance(callee, types.BoundFunction):
                return self.of_method(callee.this, value.func, numba_type)
        return self.of_operation(*self.program.operation(value), numba_type)

    def of_unpacked(self, item: Any) -> Types | None:
        """The types of a variable in `for i, x in enumerate(values)`, or in a loop over `zip`."""
        source = item
        for step in ("exhaust_iter", "pair_first", "iternext", "getiter", "call"):
            source = self.program.origin(source.value)
            if not is_expression(source, step):
                return None
        function, operands = self.program.operation(source)
        if function is enumerate:
            return self[operands[0]] if item.index else frozenset({int})
        return self[operands[item.index]] if function is zip else None

    def of_attribute(self, owner: Any, name: str, numba_type: Any) -> Types:
        if isinstance(owner, types.Module):
            return of_constant(getattr(owner.pymod, name))
        if isinstance(owner, types.Array) and name in ("shape", "size", "ndim"):
            return frozenset({int})
        if getattr(owner, "instance_class", None) is Transition and name in TRANSITION:
            return frozenset({TRANSITION[name]})
        if name in getattr(owner, "python_types", ()):
            return frozenset(owner.python_types[name]) | self.union(self.written[name])
        return UNKNOWN

    def of_method(self, owner: Any, method: Any, numba_type: Any) -> Types:
        name = getattr(self.program.origin(method), "attr", "")
        if isinstance(owner, types.Array | types.Number):
            return built_in_type(numba_type) if name == "item" else numpy_type(numba_type)
        if isinstance(owner, types.NumPyRandomGeneratorType):
            return numpy_type(numba_type) if name == "integers" else built_in_type(numba_type)
        return UNKNOWN

    def of_operation(self, function: Any, operands: list[Any], numba_type: Any) -> Types:
        python_types = [self[each] for each in operands]
        if function in (to_64_bits, to_float, as_exponent_of):
            return python_types[0]
        is_ufunc = (
            isinstance(function, np.ufunc) and function.nin == len(operands) and function.nout == 1
        )
        if function in ARITHMETIC or function in COMPARISONS or is_ufunc:
            if any(object in each for each in python_types):
                return UNKNOWN
            found = result_types(function, *python_types)
            if function is operator.pow and isinstance(numba_type, types.Float):  # as is `2 ** -1`
                return frozenset(float if each is int else each for each in found)
            return found or (UNKNOWN if all(python_types) else found)
        if function in (min, max) or (function is round and len(operands) == 2):
            return self.union(operands[:1] if function is round else operands)
        if function is range:
            return frozenset({int})
        if function in (int, float, bool, len, round, operator.not_) or is_from_math(function):
            return built_in_type(numba_type)
        if isinstance(function, (np.ufunc, *NUMBERS)) or is_from_numpy(function):
            return numpy_type(numba_type)
        return UNKNOWN


def is_from_numpy(function: Any) -> bool:
    """Whether a function returns NumPy's numbers. Those of `np.random` return Python's."""
    module = getattr(function, "__module__", None) or ""
    return package_of(function) == "numpy" and not module.startswith("numpy.random")


def of_constant(value: Any) -> Types:
    if isinstance(value, tuple) and len(set(map(type, value))) == 1:
        return of_constant(value[0])
    is_number = type(value) in (bool, int, float) or isinstance(value, np.integer | np.floating)
    return frozenset({type(value)}) if is_number else UNKNOWN
