"""Floating-point arithmetic that raises where Python does, and uses float32 where NumPy does."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from zoo.compiler.checks.emitter import DOUBLE, Emitter, Operand, limits
from zoo.compiler.checks.integers import NEGATIVE_POWER
from zoo.compiler.checks.python_types import Types, is_numpy, result_types

DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
SINGLE: Types = frozenset({np.float32})


class FloatChecks(Emitter):
    def float_operation(
        self, function: Any, operands: list[Operand], results: Types, numba_type: Any
    ) -> Any:
        # NumPy lets a Python number take the precision of a float32 that it meets.
        precision = types.float32 if results == SINGLE else numba_type
        if function in DIVISIONS:
            # Where NumPy's integers would give 0, Numba's floats would give NaN.
            may_be_integer = any(issubclass(each, np.integer) for each in results)
            self.require_divisor(operands[1], results | {int} if may_be_integer else results)
        if function is operator.pow:
            value = self.float_power(operands[0], operands[1], results, precision)
        else:
            value = self.apply(function, precision, precision, *operands)
        return self.cast(Operand(value, precision, results), numba_type)

    def float_power(self, base: Operand, exponent: Operand, results: Types, numba_type: Any) -> Any:
        """Call the C library's `pow`, as Python does. Multiplying would round differently."""
        builder, x, y = self.builder, self.cast(base, numba_type), self.cast(exponent, numba_type)
        name = "powf" if numba_type == types.float32 else "pow"
        signature = ir.FunctionType(x.type, [x.type, x.type])
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        if "nobuiltin" not in function.attributes:
            function.attributes.add("nobuiltin")
        result = builder.call(function, [x, y])
        is_inverse = builder.fcmp_ordered("<", y, y.type(0))
        if results and all(issubclass(each, np.integer) for each in results):
            self.raise_if(is_inverse, ValueError, NEGATIVE_POWER)
            highest = DOUBLE(min(limits(each)[1] for each in results))
            size = self.cast(Operand(result, numba_type, results), types.float64)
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

    def require_exact(self, number: Operand, numba_type: Any, message: str) -> None:
        """Check that a float of this precision holds a number without rounding it."""
        is_float = isinstance(number.numba_type, types.Float)
        if isinstance(number.numba_type, types.Integer) or (
            is_float and np.float32 not in number.python_types
        ):
            back = self.cast(
                Operand(self.cast(number, numba_type), numba_type, frozenset()), number.numba_type
            )
            compare = self.builder.fcmp_ordered if is_float else self.builder.icmp_signed
            self.raise_if(compare("!=", back, number.value), ValueError, message)

    def compare(self, function: Any, operands: list[Operand]) -> Any:
        """Compare in float32 where NumPy does, as in `np.float32(0.1) == 0.1`.

        Return None for any other comparison, which is left to Numba.
        """
        if result_types(operator.add, *(each.python_types for each in operands)) != SINGLE:
            return None
        return self.apply(function, types.boolean, types.float32, *operands)
