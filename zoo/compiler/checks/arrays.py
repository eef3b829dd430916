"""What NumPy checks of arrays, and Numba's own check of indices leaves out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.arrayobj import extents_may_overlap, get_array_memory_extents

from zoo.compiler.checks.integers import NEGATIVE_POWER
from zoo.compiler.checks.numbers import Emitter, Number, limits


def is_array_of(kind: Any, elements: Any) -> bool:
    return isinstance(kind, types.Array) and isinstance(kind.dtype, elements)


def any_outside(values: Any, lowest: int, highest: int) -> bool:
    outside = False
    for value in values.flat:
        outside |= value < lowest or value > highest
    return outside


def with_copy(function: Any) -> Any:
    return lambda output, operand: function(output, operand.copy())


class Arrays(Emitter):
    def shape(self, value: Any, kind: Any) -> list[Any]:
        array = self.context.make_array(kind)(self.context, self.builder, value)
        return list(cgutils.unpack_tuple(self.builder, array.shape, kind.ndim))

    def require_index(self, array: Number, index: Number) -> None:
        if isinstance(array.kind, types.NumpyFlatType) and isinstance(index.kind, types.Integer):
            size = self.context.get_function(len, types.intp(array.kind))(
                self.builder, [array.value]
            )
            outside = self.builder.icmp_unsigned(">=", self.cast(index, types.intp), size)
            self.raise_if(outside, IndexError, "the index of `flat` is negative or out of bounds")
        elif isinstance(array.kind, types.Array):
            self.require_masks(array, index)

    def require_masks(self, array: Number, index: Number) -> None:
        """A boolean index must be as long as its axis."""
        is_tuple = isinstance(index.kind, types.BaseTuple)
        kinds = list(index.kind) if is_tuple else [index.kind]
        if not any(is_array_of(each, types.Boolean) for each in kinds):
            return
        values = cgutils.unpack_tuple(self.builder, index.value) if is_tuple else [index.value]
        taken = [axes_taken(each) for each in kinds]
        sizes, axis = self.shape(array.value, array.kind), 0
        for value, kind, count in zip(values, kinds, taken, strict=True):
            if is_array_of(kind, types.Boolean):
                for length, size in zip(self.shape(value, kind), sizes[axis:], strict=False):
                    differs = self.builder.icmp_signed("!=", length, size)
                    self.raise_if(differs, IndexError, "a boolean index does not match the array")
            axis += len(sizes) - sum(taken) if kind == types.ellipsis else count

    def require_broadcast(self, output: Number, operand: Number) -> None:
        """That an operand of an operation in place fits the array that it changes."""
        if isinstance(operand.kind, types.Array):
            shapes = (self.shape(each.value, each.kind)[::-1] for each in (output, operand))
            for size, length in zip(*shapes, strict=False):
                differs = self.builder.icmp_signed("!=", length, size)
                repeats = self.builder.icmp_signed("==", length, length.type(1))
                message = "operands could not be broadcast together"
                self.raise_if(
                    self.builder.and_(differs, self.builder.not_(repeats)), ValueError, message
                )

    def in_place(
        self, function: Any, output: Number, operand: Number, unchecked: Callable[[], Any]
    ) -> Any:
        """NumPy reads all of the operand first, which matters in `values[1:] += values[:-1]`."""
        context, builder = self.context, self.builder
        extents: list[Any] = []
        for each in (output, operand):
            array = context.make_array(each.kind)(context, builder, each.value)
            shape, strides = (
                self.shape(each.value, each.kind),
                cgutils.unpack_tuple(builder, array.strides),
            )
            extents += get_array_memory_extents(
                context, builder, each.kind, array, shape, strides, array.data
            )
        with builder.if_else(extents_may_overlap(context, builder, *extents)) as (shared, apart):
            with shared:
                signature = output.kind(output.kind, operand.kind)
                values = [output.value, operand.value]
                context.compile_internal(builder, with_copy(function), signature, values)
            with apart:
                unchecked()
        return output.value  # to which either way has added a reference

    def require_exponents(self, exponent: Number) -> None:
        if is_array_of(exponent.kind, types.Integer) and exponent.kind.dtype.signed:
            self.raise_if(self.any_outside(exponent, 0, 2**63 - 1), ValueError, NEGATIVE_POWER)
        elif isinstance(exponent.kind, types.Integer):
            negative = self.builder.icmp_signed("<", wide := self.wide(exponent), wide.type(0))
            self.raise_if(negative, ValueError, NEGATIVE_POWER)

    def require_elements(self, result: Number) -> None:
        """Numba widens an array of small integers that meets a Python integer, and NumPy wraps."""
        for cls in sorted(result.possible, key=str):
            if np.dtype(cls).itemsize * 8 < result.kind.dtype.bitwidth:
                message = f"the result does not fit in NumPy's {cls.__name__}. Use `astype` first"
                self.raise_if(self.any_outside(result, *limits(cls)), OverflowError, message)

    def any_outside(self, array: Number, lowest: int, highest: int) -> Any:
        signature = types.boolean(array.kind, types.int64, types.int64)
        bounds = [self.context.get_constant(types.int64, each) for each in (lowest, highest)]
        arguments = [array.value, *bounds]
        return self.context.compile_internal(self.builder, any_outside, signature, arguments)


def axes_taken(index: Any) -> int:
    if is_array_of(index, types.Boolean):
        return int(index.ndim)
    return 0 if index in (types.none, types.ellipsis) else 1
