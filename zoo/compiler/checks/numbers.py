"""What the checks of integers and of floats share: operands, ranges, and raising."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from zoo.compiler.checks.python_types import Types, is_numpy

WIDE = ir.IntType(128)  # holds any sum or product of two machine integers
DOUBLE = ir.DoubleType()
TOO_LARGE = "the integer does not fit in the 64 bits that compiled code has. Use a float"


class Number(NamedTuple):
    value: Any  # LLVM's
    kind: Any  # Numba's type
    possible: Types  # its types in plain Python


def limits(cls: type) -> tuple[int, int]:
    """The integers that one of NumPy's types holds exactly."""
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

    def cast(self, number: Number, kind: Any) -> Any:
        return self.context.cast(self.builder, number.value, number.kind, kind)

    def wide(self, number: Number) -> Any:
        extend = self.builder.sext if getattr(number.kind, "signed", False) else self.builder.zext
        return extend(number.value, WIDE)

    def require_range(self, wide: Any, lowest: int, highest: int, message: str) -> None:
        above_lowest = self.builder.sub(wide, WIDE(lowest))
        outside = self.builder.icmp_unsigned(">", above_lowest, WIDE(highest - lowest))
        self.raise_if(outside, OverflowError, message)

    def require_divisor(self, divisor: Number, results: Types) -> None:
        """NumPy's numbers can be divided by zero, and Python's cannot."""
        if not is_numpy(results):
            is_zero = cgutils.is_scalar_zero(self.builder, divisor.value)
            may_be_numpy = any(issubclass(each, np.generic) for each in results)
            hint = ". For NumPy's inf or NaN, use np.divide" if may_be_numpy else ""
            self.raise_if(is_zero, ZeroDivisionError, f"division by zero{hint}")

    def require_convertible(self, number: Number, kind: Any) -> None:
        """That a number has a value as an integer type, once any fraction is dropped."""
        message = TOO_LARGE if kind == types.int64 else f"the number is out of bounds for {kind}"
        if isinstance(number.kind, types.Integer):
            self.require_range(self.wide(number), kind.minval, kind.maxval, message)
        elif isinstance(number.kind, types.Float):
            value = self.cast(number, types.float64)
            self.raise_if(self.is_nan(value), ValueError, "cannot convert float NaN to integer")
            whole = self.intrinsic("llvm.trunc", value)
            below = self.builder.fcmp_ordered("<", whole, DOUBLE(float(kind.minval)))
            above = self.builder.fcmp_ordered(">=", whole, DOUBLE(float(kind.maxval + 1)))
            self.raise_if(self.builder.or_(below, above), OverflowError, message)

    def require_storable(self, number: Number, kind: Any) -> None:
        """The same, but NumPy wraps its own integers to another width, as Numba does."""
        if not (isinstance(number.kind, types.Integer) and is_numpy(number.possible)):
            self.require_convertible(number, kind)

    def is_nan(self, value: Any) -> Any:
        return self.builder.fcmp_unordered("uno", value, value)

    def is_finite(self, value: Any) -> Any:
        return self.builder.fcmp_ordered(
            "<", self.intrinsic("llvm.fabs", value), value.type(np.inf)
        )

    def intrinsic(self, name: str, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = self.builder.module.declare_intrinsic(name, [kind], signature)
        return self.builder.call(function, values)

    def apply(self, function: Any, result: Any, kind: Any, *operands: Number) -> Any:
        """Numba's own operation, on operands that are first converted to `kind`."""
        signature = result(*[kind] * len(operands))
        values = [self.cast(each, kind) for each in operands]
        return self.context.get_function(function, signature)(self.builder, values)
