"""Python's built-in functions and those of `math`, on numbers, with Python's results and errors."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types

from zoo.compiler.checks.floats import Floats
from zoo.compiler.checks.integers import Integers
from zoo.compiler.checks.numbers import DOUBLE, TOO_LARGE, Number, limits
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
# An infinite result is out of these functions' domains. For most others it is out of range.
POLES = (math.log, math.log2, math.log10, math.log1p, math.atanh)
UNBOUNDED = (math.hypot, math.degrees, math.nextafter)
DOMAIN_ERROR = "math domain error"


def float_sum(values: Any) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


class Functions(Floats, Integers):
    def call(
        self, function: Any, operands: list[Number], kind: Any, unchecked: Callable[[], Any]
    ) -> Any:
        """The result as `kind`, or None to leave it to Numba after any checks."""
        for each in operands[INTEGER_ARGUMENTS.get(function, slice(0))]:
            self.require_integer(each)
        first = operands[0]
        if function is divmod:
            results = result_types(operator.mod, *(each.possible for each in operands))
            if isinstance(kind.dtype, types.Integer):
                self.require_operands(operands, results)
                self.require_divisible(operands, results, kind.dtype)
            else:
                self.require_divisor(operands[1], results)
        elif isinstance(function, types.Integer):  # such as `np.uint8(x)`
            self.require_storable(first, kind)
        elif function in TO_INTEGER and isinstance(kind, types.Integer):
            self.require_convertible(first, kind)
            if not isinstance(first.kind, types.Float):
                return self.cast(first, kind)  # Numba would go through a float
        elif function is round and kind == types.float64 and not is_numpy(first.possible):
            return self.round_to_digits(*operands)
        elif is_from_math(function) and isinstance(kind, types.Float):
            if function is math.ldexp:
                self.require_convertible(operands[1], types.int32)
            self.require_math_result(function, operands, result := unchecked())
            return result
        return None

    def require_integer(self, number: Number) -> None:
        """A variable that is an integer in one branch and a float in another is a float here."""
        if isinstance(number.kind, types.Float):
            is_float = cgutils.true_bit
            if any(issubclass(each, int | np.integer) for each in number.possible):
                whole = self.intrinsic("llvm.trunc", number.value)
                is_float = self.builder.fcmp_unordered("!=", whole, number.value)
            self.raise_if(is_float, TypeError, "a float cannot be interpreted as an integer")

    def require_math_result(self, function: Any, operands: list[Number], result: Any) -> None:
        """CPython's own rule: a NaN must come from a NaN, and an infinity from an infinity."""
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

    def round_to_digits(self, number: Number, digits: Number) -> Any:
        """Python rounds the exact value: `round(2.675, 2)` is 2.67, though 2.675 × 100 is 267.5."""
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

    def require_sum(self, values: Number, total: Number) -> None:
        """The built-in `sum` adds in its elements' own type."""
        for cls in sorted(values.possible, key=str):
            if issubclass(cls, np.integer) and np.iinfo(cls).bits < 64:
                message = f"the sum does not fit in NumPy's {cls.__name__}. Use np.sum"
                self.require_range(self.wide(total), *limits(cls), message)
        if isinstance(values.kind, types.UniTuple | types.List):
            signature = types.float64(values.kind)
            size = self.context.compile_internal(self.builder, float_sum, signature, [values.value])
            size = self.intrinsic("llvm.fabs", size)
            too_large = self.builder.fcmp_ordered(">=", size, DOUBLE(2**63))
            self.raise_if(too_large, OverflowError, TOO_LARGE)
