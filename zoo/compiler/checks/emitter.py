"""The base class that emits checks as LLVM instructions, and the operands that it works on."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from zoo.compiler.checks.python_types import Types, is_numpy

WIDE = ir.IntType(128)  # holds any sum or product of two machine integers
DOUBLE = ir.DoubleType()
TOO_LARGE = "the integer does not fit in the 64 bits that compiled code has. Use a float"


class Operand(NamedTuple):
    """A number or an array in the function that is being compiled."""

    value: Any  # the LLVM value
    numba_type: Any
    python_types: Types  # the types that it may have in plain Python


def limits(cls: type) -> tuple[int, int]:
    """The lowest and highest of the integers that a NumPy type holds exactly."""
    if issubclass(cls, np.floating):
        highest = 2 ** (np.finfo(cls).nmant + 1)
        return -highest, highest
    if issubclass(cls, np.integer):
        return int(np.iinfo(cls).min), int(np.iinfo(cls).max)
    return 0, 1


class Emitter:
    """Writes checks into the function that is being compiled."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def raise_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.context.call_conv.return_user_exc(self.builder, error, (message,))

    def cast(self, number: Operand, numba_type: Any) -> Any:
        return self.context.cast(self.builder, number.value, number.numba_type, numba_type)

    def wide(self, number: Operand) -> Any:
        extend = (
            self.builder.sext if getattr(number.numba_type, "signed", False) else self.builder.zext
        )
        return extend(number.value, WIDE)

    def require_range(self, wide: Any, lowest: int, highest: int, message: str) -> None:
        above_lowest = self.builder.sub(wide, WIDE(lowest))
        outside = self.builder.icmp_unsigned(">", above_lowest, WIDE(highest - lowest))
        self.raise_if(outside, OverflowError, message)

    def require_divisor(self, divisor: Operand, results: Types) -> None:
        """Raise on division by zero, unless the numbers are NumPy's, which allow it."""
        if not is_numpy(results):
            is_zero = cgutils.is_scalar_zero(self.builder, divisor.value)
            may_be_numpy = any(issubclass(each, np.generic) for each in results)
            hint = ". For NumPy's inf or NaN, use np.divide" if may_be_numpy else ""
            self.raise_if(is_zero, ZeroDivisionError, f"division by zero{hint}")

    def require_convertible(self, number: Operand, numba_type: Any) -> None:
        """Check that a number fits in an integer type, once any fraction is dropped."""
        message = (
            TOO_LARGE
            if numba_type == types.int64
            else f"the number is out of bounds for {numba_type}"
        )
        if isinstance(number.numba_type, types.Integer):
            self.require_range(self.wide(number), numba_type.minval, numba_type.maxval, message)
        elif isinstance(number.numba_type, types.Float):
            value = self.cast(number, types.float64)
            self.raise_if(self.is_nan(value), ValueError, "cannot convert float NaN to integer")
            whole = self.intrinsic("llvm.trunc", value)
            below = self.builder.fcmp_ordered("<", whole, DOUBLE(float(numba_type.minval)))
            above = self.builder.fcmp_ordered(">=", whole, DOUBLE(float(numba_type.maxval + 1)))
            self.raise_if(self.builder.or_(below, above), OverflowError, message)

    def require_storable(self, number: Operand, numba_type: Any) -> None:
        """Like `require_convertible`, but a NumPy integer may wrap around, as it does in NumPy."""
        if not (isinstance(number.numba_type, types.Integer) and is_numpy(number.python_types)):
            self.require_convertible(number, numba_type)

    def is_nan(self, value: Any) -> Any:
        return self.builder.fcmp_unordered("uno", value, value)

    def is_finite(self, value: Any) -> Any:
        return self.builder.fcmp_ordered(
            "<", self.intrinsic("llvm.fabs", value), value.type(np.inf)
        )

    def intrinsic(self, name: str, *values: Any) -> Any:
        numba_type = values[0].type
        signature = ir.FunctionType(numba_type, [numba_type] * len(values))
        function = self.builder.module.declare_intrinsic(name, [numba_type], signature)
        return self.builder.call(function, values)

    def apply(self, function: Any, result: Any, numba_type: Any, *operands: Operand) -> Any:
        """Apply Numba's own operation, after converting the operands to `numba_type`."""
        signature = result(*[numba_type] * len(operands))
        values = [self.cast(each, numba_type) for each in operands]
        return self.context.get_function(function, signature)(self.builder, values)
