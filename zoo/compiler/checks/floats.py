"""Floating-point arithmetic that raises where Python does, and is in float32 where NumPy's is."""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from zoo.compiler.checks.integers import NEGATIVE_POWER
from zoo.compiler.checks.numbers import DOUBLE, Emitter, Number
from zoo.compiler.checks.python_types import Types, is_numpy, result_types

DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
SINGLE: Types = frozenset({np.float32})
# An infinite result is out of these functions' domains. For most others it is out of range.
POLES = (math.log, math.log2, math.log10, math.log1p, math.atanh)
UNBOUNDED = (math.hypot, math.degrees, math.nextafter)


class Floats(Emitter):
    def operate(self, function: Any, operands: list[Number], results: Types, kind: Any) -> Any:
        # NumPy lets a Python number take the precision of a float32 that it meets.
        precision = types.float32 if results == SINGLE else kind
        if function in DIVISIONS:
            self.require_divisor(operands[1], results)
        if function is operator.pow:
            value = self.power(*operands, results, precision)
        else:
            value = self.apply(function, precision, precision, *operands)
        return self.cast(Number(value, precision, results), kind)

    def power(self, base: Number, exponent: Number, results: Types, kind: Any) -> Any:
        """By the C library, as in Python. Repeated multiplication would round otherwise."""
        builder, x, y = self.builder, self.cast(base, kind), self.cast(exponent, kind)
        name = "powf" if kind == types.float32 else "pow"
        signature = ir.FunctionType(x.type, [x.type, x.type])
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        if "nobuiltin" not in function.attributes:
            function.attributes.add("nobuiltin")
        result = builder.call(function, [x, y])
        is_inverse = builder.fcmp_ordered("<", y, y.type(0))
        if results and all(issubclass(each, np.integer) for each in results):
            self.raise_if(is_inverse, ValueError, NEGATIVE_POWER)
        elif not is_numpy(results):
            finite = builder.and_(self.is_finite(x), self.is_finite(y))
            with cgutils.if_unlikely(builder, builder.not_(self.is_finite(result))):
                of_zero = builder.and_(finite, cgutils.is_scalar_zero(builder, x))
                self.raise_if(of_zero, ZeroDivisionError, "0 cannot be raised to a negative power")
                is_complex = builder.and_(finite, self.is_nan(result))
                self.raise_if(is_complex, ValueError, "a negative number's power is complex")
                self.raise_if(finite, OverflowError, "the power is too large for a float")
        return result

    def compare(self, function: Any, operands: list[Number]) -> Any:
        """None, unless NumPy would compare in float32, where `np.float32(0.1) == 0.1`."""
        if result_types(operator.add, *(each.possible for each in operands)) != SINGLE:
            return None
        return self.apply(function, types.boolean, types.float32, *operands)

    def require_math_result(self, function: Any, operands: list[Number], result: Any) -> None:
        """CPython's own rule: a NaN must come from a NaN, and an infinity from an infinity."""
        builder = self.builder
        with cgutils.if_unlikely(builder, builder.not_(self.is_finite(result))):
            is_new_nan, is_new_infinity = self.is_nan(result), cgutils.true_bit
            values = [self.cast(each, types.float64) for each in operands]
            for value in values:
                is_new_nan = builder.and_(is_new_nan, builder.not_(self.is_nan(value)))
                is_new_infinity = builder.and_(is_new_infinity, self.is_finite(value))
            self.raise_if(is_new_nan, ValueError, "math domain error")
            if function not in UNBOUNDED:
                at_pole = cgutils.is_scalar_zero(builder, values[0])
                at_pole = cgutils.true_bit if function in POLES else at_pole
                self.raise_if(
                    builder.and_(is_new_infinity, at_pole), ValueError, "math domain error"
                )
                self.raise_if(is_new_infinity, OverflowError, "math range error")

    def round_to_digits(self, number: Number, digits: Number) -> Any:
        """Python rounds the exact value, so `round(2.675, 2)` is 2.67, though 2.675 × 100 is 267.5."""
        builder, x, n = self.builder, number.value, self.cast(digits, types.float64)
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
