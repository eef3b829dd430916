"""Floating-point arithmetic that raises where Python does, and is in float32 where NumPy's is."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from zoo.compiler.checks.integers import NEGATIVE_POWER
from zoo.compiler.checks.numbers import DOUBLE, Emitter, Number, limits
from zoo.compiler.checks.python_types import Types, is_numpy, result_types

DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
SINGLE: Types = frozenset({np.float32})


class Floats(Emitter):
    def float_operation(
        self, function: Any, operands: list[Number], results: Types, kind: Any
    ) -> Any:
        # NumPy lets a Python number take the precision of a float32 that it meets.
        precision = types.float32 if results == SINGLE else kind
        if function in DIVISIONS:
            # Where NumPy's integers would give 0, Numba's floats would give NaN.
            may_be_integer = any(issubclass(each, np.integer) for each in results)
            self.require_divisor(operands[1], results | {int} if may_be_integer else results)
        if function is operator.pow:
            value = self.float_power(operands[0], operands[1], results, precision)
        else:
            value = self.apply(function, precision, precision, *operands)
        return self.cast(Number(value, precision, results), kind)

    def float_power(self, base: Number, exponent: Number, results: Types, kind: Any) -> Any:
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
            highest = DOUBLE(min(limits(each)[1] for each in results))
            size = self.cast(Number(result, kind, results), types.float64)
            too_large = builder.fcmp_ordered(">", self.intrinsic("llvm.fabs", size), highest)
            self.raise_if(too_large, OverflowError, "the power does not fit in NumPy's integer")
        elif not is_numpy(results):
            finite = builder.and_(self.is_finite(x), self.is_finite(y))
            with cgutils.if_unlikely(builder, builder.not_(self.is_finite(result))):
                of_zero = builder.and_(finite, cgutils.is_scalar_zero(builder, x))
                self.raise_if(of_zero, ZeroDivisionError, "0 cannot be raised to a negative power")
                is_complex = builder.and_(finite, self.is_nan(result))
                self.raise_if(is_complex, ValueError, "a negative number's power is complex")
                self.raise_if(finite, OverflowError, "the power is too large for a float")
        return result

    def require_exact(self, number: Number, kind: Any, message: str) -> None:
        """That a float of this precision holds a number without rounding it."""
        is_float = isinstance(number.kind, types.Float)
        if isinstance(number.kind, types.Integer) or (
            is_float and np.float32 not in number.possible
        ):
            back = self.cast(Number(self.cast(number, kind), kind, frozenset()), number.kind)
            compare = self.builder.fcmp_ordered if is_float else self.builder.icmp_signed
            self.raise_if(compare("!=", back, number.value), ValueError, message)

    def compare(self, function: Any, operands: list[Number]) -> Any:
        """None, unless NumPy would compare in float32, where `np.float32(0.1) == 0.1`."""
        if result_types(operator.add, *(each.possible for each in operands)) != SINGLE:
            return None
        return self.apply(function, types.boolean, types.float32, *operands)
