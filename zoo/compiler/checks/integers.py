"""Integer arithmetic that gives plain Python's result, or raises.

Python's integers never overflow, and NumPy's wrap around at their own width. Each operation is
computed exactly, in 128 bits. The result is wrapped if it is certain to be a NumPy integer, and
otherwise it must fit in its type.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import ir as numba_ir
from numba.core import types

from zoo.compiler.checks.emitter import DOUBLE, TOO_LARGE, WIDE, Emitter, Operand, limits
from zoo.compiler.checks.numba_ir import TypedFunction
from zoo.compiler.checks.python_types import Types, is_numpy

INSTRUCTIONS = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.neg: "neg",
    operator.invert: "not_",
}
NEGATIVE_POWER = "an integer is raised to a negative power. Make the base a float"


class IntegerChecks(Emitter):
    def integer_operation(
        self, function: Any, operands: list[Operand], results: Types, numba_type: Any, masked: bool
    ) -> Any:
        """Return the checked result. If it is `masked`, only its lowest bits will be used."""
        self.require_operands(operands, results)
        exact = self.exact(function, operands, results, numba_type)
        if len(results) == 1 and is_numpy(results):
            exact = self.wrap(exact, *results)
        for cls in sorted(results - {int, bool}, key=str):
            if not (cls is np.int64 or (masked and cls is np.uint64)):
                self.require_range(exact, *limits(cls), overflow_message(cls))
        if not masked:
            self.require_range(exact, numba_type.minval, numba_type.maxval, TOO_LARGE)
        return self.builder.trunc(exact, ir.IntType(numba_type.bitwidth))

    def require_operands(self, operands: list[Operand], results: Types) -> None:
        """Check that a Python integer fits in the other operand's type, as NumPy does."""
        for cls in sorted(results, key=str):
            for each in operands:
                if int in each.python_types and issubclass(cls, np.integer):
                    message = f"a Python integer is out of bounds for {cls.__name__}"
                    self.require_range(self.wide(each), *limits(cls), message)

    def exact(self, function: Any, operands: list[Operand], results: Types, numba_type: Any) -> Any:
        builder, values = self.builder, [self.wide(each) for each in operands]
        if function in INSTRUCTIONS:
            return getattr(builder, INSTRUCTIONS[function])(*values)
        if function in (operator.lshift, operator.rshift):
            value, count = values
            self.raise_if(self.is_negative(count), ValueError, "negative shift count")
            count = builder.select(builder.icmp_signed(">", count, WIDE(64)), WIDE(64), count)
            return (builder.shl if function is operator.lshift else builder.ashr)(value, count)
        if function in (operator.floordiv, operator.mod):
            self.require_divisible(operands, results, numba_type)
            return self.wide(
                Operand(
                    self.apply(function, numba_type, numba_type, *operands), numba_type, results
                )
            )
        if function is abs:
            return builder.select(self.is_negative(values[0]), builder.neg(values[0]), values[0])
        return values[0]  # unary plus

    def is_negative(self, wide: Any) -> Any:
        return self.builder.icmp_signed("<", wide, WIDE(0))

    def require_divisible(self, operands: list[Operand], results: Types, numba_type: Any) -> None:
        self.require_divisor(operands[1], results)
        for each in operands:
            self.require_convertible(each, numba_type)
        dividend, divisor = map(self.wide, operands)
        is_lowest = self.builder.icmp_signed("==", dividend, WIDE(-(2**63)))
        negates = self.builder.icmp_signed("==", divisor, WIDE(-1))
        self.raise_if(self.builder.and_(is_lowest, negates), OverflowError, TOO_LARGE)

    def wrap(self, exact: Any, cls: type) -> Any:
        if cls is np.bool_:  # NumPy's `True + True` is True
            return self.builder.zext(self.builder.icmp_signed("!=", exact, WIDE(0)), WIDE)
        if not issubclass(cls, np.integer):
            return exact
        extend = self.builder.sext if issubclass(cls, np.signedinteger) else self.builder.zext
        return extend(self.builder.trunc(exact, ir.IntType(np.iinfo(cls).bits)), WIDE)

    def integer_power(
        self, operands: list[Operand], results: Types, numba_type: Any, unchecked: Callable[[], Any]
    ) -> Any:
        self.require_operands(operands, results)
        self.raise_if(self.is_negative(self.wide(operands[1])), ValueError, NEGATIVE_POWER)
        self.require_range(self.wide(operands[1]), 0, 2**53, TOO_LARGE)
        estimate = self.intrinsic("llvm.pow", *(self.cast(e, types.float64) for e in operands))
        size = self.intrinsic("llvm.fabs", estimate)
        too_large = self.builder.fcmp_ordered(">=", size, DOUBLE(float(numba_type.maxval + 1)))
        self.raise_if(too_large, OverflowError, TOO_LARGE)
        result = Operand(unchecked(), numba_type, results)
        for cls in sorted(results - {int, np.int64}, key=str):
            self.require_range(self.wide(result), *limits(cls), overflow_message(cls))
        return result.value


def overflow_message(cls: type) -> str:
    return f"the result does not fit in NumPy's {cls.__name__}. Convert the operands with int()"


def is_masked(program: TypedFunction, variable: Any, visited: frozenset[str] = frozenset()) -> bool:
    """Whether only an integer's lowest bits matter, as in a hash's `(a * b + c) & 0xFFFFFFFF`."""
    if variable.name in visited:
        return True
    for use in program.uses[variable.name]:
        if not isinstance(use, numba_ir.Assign):
            return False
        if not isinstance(program.type_of(use.target), types.Integer):
            return False
        function, operands = program.operation(use.value)
        constants = [each for each in map(program.constant, operands) if type(each) is int]
        if function is operator.and_ and constants and 0 <= constants[0] < 2**63:
            continue
        is_first = bool(operands) and operands[-1].name != variable.name
        if function is operator.mod and is_first and constants and is_power_of_two(constants[0]):
            continue
        keeps_low_bits = (
            isinstance(use.value, numba_ir.Var)
            or function in INSTRUCTIONS
            or (function is operator.lshift and is_first)
        )
        if not (keeps_low_bits and is_masked(program, use.target, visited | {variable.name})):
            return False
    return bool(program.uses[variable.name])


def is_power_of_two(number: int) -> bool:
    return 0 < number < 2**63 and number.bit_count() == 1
