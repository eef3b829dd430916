"""Checks of arrays that NumPy makes, and that Numba's own bounds check leaves out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.arrayobj import extents_may_overlap, get_array_memory_extents

from zoo.compiler.checks.emitter import Emitter, Operand, limits
from zoo.compiler.checks.integers import NEGATIVE_POWER


def is_array_of(numba_type: Any, elements: Any) -> bool:
    return isinstance(numba_type, types.Array) and isinstance(numba_type.dtype, elements)


def any_outside(values: Any, lowest: int, highest: int) -> bool:
    outside = False
    for value in values.flat:
        outside |= value < lowest or value > highest
    return outside


def with_copy(function: Any) -> Any:
    return lambda output, operand: function(output, operand.copy())


class ArrayChecks(Emitter):
    def shape(self, value: Any, numba_type: Any) -> list[Any]:
        array = self.context.make_array(numba_type)(self.context, self.builder, value)
        return list(cgutils.unpack_tuple(self.builder, array.shape, numba_type.ndim))

    def require_index(self, array: Operand, index: Operand) -> None:
        is_flat = isinstance(array.numba_type, types.NumpyFlatType)
        if is_flat and isinstance(index.numba_type, types.Integer):
            size = self.context.get_function(len, types.intp(array.numba_type))(
                self.builder, [array.value]
            )
            outside = self.builder.icmp_unsigned(">=", self.cast(index, types.intp), size)
            self.raise_if(outside, IndexError, "the index of `flat` is negative or out of bounds")
        elif isinstance(array.numba_type, types.Array):
            self.require_masks(array, index)

    def require_masks(self, array: Operand, index: Operand) -> None:
        """Check that each boolean index is as long as the axis that it indexes."""
        is_tuple = isinstance(index.numba_type, types.BaseTuple)
        numba_types = list(index.numba_type) if is_tuple else [index.numba_type]
        if not any(is_array_of(each, types.Boolean) for each in numba_types):
            return
        values = cgutils.unpack_tuple(self.builder, index.value) if is_tuple else [index.value]
        taken = [axes_taken(each) for each in numba_types]
        sizes, axis = self.shape(array.value, array.numba_type), 0
        for value, numba_type, count in zip(values, numba_types, taken, strict=True):
            if is_array_of(numba_type, types.Boolean):
                for length, size in zip(self.shape(value, numba_type), sizes[axis:], strict=False):
                    differs = self.builder.icmp_signed("!=", length, size)
                    self.raise_if(differs, IndexError, "a boolean index does not match the array")
            axis += len(sizes) - sum(taken) if numba_type == types.ellipsis else count

    def require_broadcast(self, output: Operand, operand: Operand) -> None:
        """Check that the operand of an in-place operation broadcasts to the array it changes."""
        if isinstance(operand.numba_type, types.Array):
            shapes = (self.shape(each.value, each.numba_type)[::-1] for each in (output, operand))
            for size, length in zip(*shapes, strict=False):
                differs = self.builder.icmp_signed("!=", length, size)
                repeats = self.builder.icmp_signed("==", length, length.type(1))
                message = "operands could not be broadcast together"
                self.raise_if(
                    self.builder.and_(differs, self.builder.not_(repeats)), ValueError, message
                )

    def in_place(
        self, function: Any, output: Operand, operand: Operand, unchecked: Callable[[], Any]
    ) -> Any:
        """Apply an in-place operation, on a copy of the operand if it overlaps the output.

        NumPy reads the whole operand first, which matters in `values[1:] += values[:-1]`.
        """
        context, builder = self.context, self.builder
        extents: list[Any] = []
        for each in (output, operand):
            array = context.make_array(each.numba_type)(context, builder, each.value)
            shape, strides = (
                self.shape(each.value, each.numba_type),
                cgutils.unpack_tuple(builder, array.strides),
            )
            extents += get_array_memory_extents(
                context, builder, each.numba_type, array, shape, strides, array.data
            )
        with builder.if_else(extents_may_overlap(context, builder, *extents)) as (shared, apart):
            with shared:
                signature = output.numba_type(output.numba_type, operand.numba_type)
                values = [output.value, operand.value]
                context.compile_internal(builder, with_copy(function), signature, values)
            with apart:
                unchecked()
        return output.value  # both branches have added a reference to it

    def require_exponents(self, exponent: Operand) -> None:
        if is_array_of(exponent.numba_type, types.Integer) and exponent.numba_type.dtype.signed:
            self.raise_if(self.any_outside(exponent, 0, 2**63 - 1), ValueError, NEGATIVE_POWER)
        elif isinstance(exponent.numba_type, types.Integer):
            negative = self.builder.icmp_signed("<", wide := self.wide(exponent), wide.type(0))
            self.raise_if(negative, ValueError, NEGATIVE_POWER)

    def require_elements(self, result: Operand) -> None:
        """Check that the elements fit in NumPy's result type.

        When small integers meet a Python integer, Numba widens them, whereas NumPy wraps around.
        """
        for cls in sorted(result.python_types, key=str):
            if np.dtype(cls).itemsize * 8 < result.numba_type.dtype.bitwidth:
                message = f"the result does not fit in NumPy's {cls.__name__}. Use `astype` first"
                self.raise_if(self.any_outside(result, *limits(cls)), OverflowError, message)

    def any_outside(self, array: Operand, lowest: int, highest: int) -> Any:
        signature = types.boolean(array.numba_type, types.int64, types.int64)
        bounds = [self.context.get_constant(types.int64, each) for each in (lowest, highest)]
        arguments = [array.value, *bounds]
        return self.context.compile_internal(self.builder, any_outside, signature, arguments)


def axes_taken(index: Any) -> int:
    """How many of an array's axes an index of this type consumes."""
    if is_array_of(index, types.Boolean):
        return int(index.ndim)
    return 0 if index in (types.none, types.ellipsis) else 1
