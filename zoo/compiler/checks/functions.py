"""Makes numeric built-ins and the functions of `math` give Python's results and errors."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types

from zoo.compiler.checks.emitter import DOUBLE, TOO_LARGE, Operand, limits
from zoo.compiler.checks.floats import FloatChecks
from zoo.compiler.checks.integers import IntegerChecks
from zoo.compiler.checks.python_types import is_numpy, result_types
from zoo.compiler.checks.widening import is_from_math

TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)
# The arguments that Python takes only as integers, and Numba would round down.
INTEGER_ARGUMENTS = {
    range: slice(None),
    math.gcd: slice(None),
    math.ldexp: slice(1, None),
    round: slice(1, None),
}
# An infinite result is a domain error for POLES, no error for UNBOUNDED, and otherwise an overflow.
POLES = (math.log, math.log2, math.log10, math.log1p, math.atanh)
UNBOUNDED = (math.hypot, math.degrees, math.nextafter)
DOMAIN_ERROR = "math domain error"


def float_sum(values: Any) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


class FunctionChecks(FloatChecks, IntegerChecks):
    def call(
        self, function: Any, operands: list[Operand], numba_type: Any, unchecked: Callable[[], Any]
    ) -> Any:
        """Check a call, and return its result, or None to have Numba compute the result."""
        for each in operands[INTEGER_ARGUMENTS.get(function, slice(0))]:
            self.require_integer(each)
        first = operands[0]
        if function is divmod:
            results = result_types(operator.mod, *(each.python_types for each in operands))
            if isinstance(numba_type.dtype, types.Integer):
                self.require_operands(operands, results)
                self.require_divisible(operands, results, numba_type.dtype)
            else:
                self.require_divisor(operands[1], results)
        elif isinstance(function, types.Integer):  # such as `np.uint8(x)`
            self.require_storable(first, numba_type)
        elif function in TO_INTEGER and isinstance(numba_type, types.Integer):
            self.require_convertible(first, numba_type)
            if not isinstance(first.numba_type, types.Float):
                return self.cast(first, numba_type)  # Numba would go through a float
        elif function is round and numba_type == types.float64 and not is_numpy(first.python_types):
            return self.round_to_digits(*operands)
        elif is_from_math(function) and isinstance(numba_type, types.Float):
            if function is math.ldexp:
                self.require_convertible(operands[1], types.int32)
            self.require_math_result(function, operands, result := unchecked())
            return result
        return None

    def require_integer(self, number: Operand) -> None:
        """Check that an argument would be an integer in Python.

        Numba makes a variable a float if it is an integer in one branch and a float in another.
        """
        if isinstance(number.numba_type, types.Float):
            is_float = cgutils.true_bit
            if any(issubclass(each, int | np.integer) for each in number.python_types):
                whole = self.intrinsic("llvm.trunc", number.value)
                is_float = self.builder.fcmp_unordered("!=", whole, number.value)
            self.raise_if(is_float, TypeError, "a float cannot be interpreted as an integer")

    def require_math_result(self, function: Any, operands: list[Operand], result: Any) -> None:
        """Apply CPython's rule: only a NaN may give a NaN, and only an infinity an infinity."""
        builder = self.builder
        with cgutils.if_unlikely(builder, builder.not_(self.is_finite(result))):
            is_new_nan, is_new_infinity = self.is_nan(result), cgutils.true_bit
            values = [self.cast(each, types.float64) for each in operands]
            for value in values:
                is_new_nan = builder.and_(is_new_nan, builder.not_(self.is_nan(value)))
                is_new_infinity = builder.and_(is_new_infinity, self.is_finite(value))
            self.raise_if(is_new_nan, ValueError, DOMAIN_ERROR)
            if function in POLES:
                self.raise_if(is_new_infinity, ValueError, DOMAIN_ERROR)
            elif function not in UNBOUNDED:
                of_zero = builder.and_(is_new_infinity, cgutils.is_scalar_zero(builder, values[0]))
                self.raise_if(of_zero, ValueError, DOMAIN_ERROR)
                self.raise_if(is_new_infinity, OverflowError, "math range error")

    def round_to_digits(self, number: Operand, digits: Operand) -> Any:
        """Round the exact value, as Python does.

        For example, `round(2.675, 2)` is 2.67, although 2.675 × 100 is 267.5 in floating point.
        """
        builder = self.builder
        x, n = self.cast(number, types.float64), self.cast(digits, types.float64)
        places = self.intrinsic("llvm.fabs", n)
        too_many = builder.fcmp_ordered(">", places, DOUBLE(22))  # 10²² is the last exact power
        self.raise_if(too_many, ValueError, "compiled code rounds to 22 digits at most")
        scale, is_fraction = self.intrinsic("llvm.pow", DOUBLE(10), places), self.is_positive(n)
        scaled = builder.select(is_fraction, builder.fmul(x, scale), builder.fdiv(x, scale))
        error = builder.select(
            is_fraction,
            self.intrinsic("llvm.fma", x, scale, builder.fneg(scaled)),
            self.intrinsic("llvm.fma", builder.fneg(scaled), scale, x),
        )
        floor = self.intrinsic("llvm.floor", scaled)
        is_false_tie = builder.and_(
            builder.fcmp_ordered("==", builder.fsub(scaled, floor), DOUBLE(0.5)),
            builder.fcmp_ordered("!=", error, DOUBLE(0)),
        )
        nearer = builder.select(self.is_positive(error), self.intrinsic("llvm.ceil", scaled), floor)
        whole = builder.select(is_false_tie, nearer, self.intrinsic("llvm.rint", scaled))
        result = builder.select(is_fraction, builder.fdiv(whole, scale), builder.fmul(whole, scale))
        has_fraction = builder.fcmp_ordered("<", self.intrinsic("llvm.fabs", scaled), DOUBLE(2**53))
        return builder.select(has_fraction, result, x)

    def is_positive(self, value: Any) -> Any:
        return self.builder.fcmp_ordered(">", value, DOUBLE(0))

    def require_sum(self, values: Operand, total: Operand) -> None:
        """Check the built-in `sum` for overflow. In Python it adds in its elements' own type."""
        for cls in sorted(values.python_types, key=str):
            if issubclass(cls, np.integer) and np.iinfo(cls).bits < 64:
                message = f"the sum does not fit in NumPy's {cls.__name__}. Use np.sum"
                self.require_range(self.wide(total), *limits(cls), message)
        if isinstance(values.numba_type, types.UniTuple | types.List):
            signature = types.float64(values.numba_type)
            size = self.context.compile_internal(self.builder, float_sum, signature, [values.value])
            size = self.intrinsic("llvm.fabs", size)
            too_large = self.builder.fcmp_ordered(">=", size, DOUBLE(2**63))
            self.raise_if(too_large, OverflowError, TOO_LARGE)
