"""The compiled forms of `zoo.parts.nn.matrices`: vector kernels that skip zeros.

They use LLVM's portable vectors, which it splits to fit the processor. Each output is one chain of
multiply-adds in a fixed order, so the result does not depend on the vector width.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, overload

from zoo.compiler.dispatch import OPTIONS
from zoo.parts.nn import matrices
from zoo.parts.nn.matrices import LANES, ZERO

FLOAT, INT32, INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
BLOCK = 64  # inner indices at a time: one bit each in a word
# Eight or more accumulators hide the latency of a multiply-add.
TILE = 128 if "+avx512f" in get_host_cpu_features() else 64
WIDEST = TILE // 2
NO_FLOOR = np.float32(-np.inf)


def vector_pointer(context: Any, builder: Any, kind: Any, matrix: Any, at: Any, width: int) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, at)
    return builder.bitcast(pointer, ir.VectorType(FLOAT, width).as_pointer())


def shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def spread(builder: Any, single: Any, width: int) -> Any:
    return shuffle(builder, single, single, [0] * width)


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@contextlib.contextmanager
def each_set_bit(builder: Any, bits: Any) -> Iterator[Any]:
    """A loop over the places of the set bits, of which there must be one at least."""
    left = cgutils.alloca_once_value(builder, bits)
    body, done = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    bits = builder.load(left)
    yield builder.cttz(bits, cgutils.true_bit)
    bits = builder.and_(bits, builder.sub(bits, INT64(1)))
    builder.store(bits, left)
    builder.cbranch(cgutils.is_not_null(builder, bits), body, done)
    builder.position_at_end(done)


def nonzero_finder(width: int) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def nonzero(_: Any, a: Any, row: Any, first: Any) -> Any:
        """Bit k is set where `a[row, first + k]` is not zero, for k below `width`."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer = vector_pointer(context, builder, a, args[0], args[1:], width)
            entries = builder.load(pointer, align=4)
            flags = builder.fcmp_unordered("!=", entries, ir.Constant(entries.type, None))
            return builder.zext(builder.bitcast(flags, ir.IntType(width)), INT64)

        return types.int64(a, types.intp, types.intp), generate

    return nonzero


@intrinsic  # type: ignore[untyped-decorator]
def new_list(_: Any) -> Any:
    """Room on the stack for a word for each of BLOCK rows."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, INT64, size=BLOCK)

    return types.CPointer(types.int64)(), generate


def tile_adder(width: int) -> Any:
    """`multiply_add` for one block of inner indices, and the `width` columns from `at`.

    It does the listed rows, and only the inner indices that their masks name. A few rows go
    together, so that their tiles fill the registers and share each load from `m`.
    """
    height = min(TILE // width, 8)

    @intrinsic  # type: ignore[untyped-decorator]
    def add_tiles(_: Any, arrays: Any, block: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            out, start, a, m = cgutils.unpack_tuple(builder, args[0])
            rows, masks, count, first, start_step, floor = cgutils.unpack_tuple(builder, args[1])

            def pointer(matrix: Any, row: Any, column: Any = args[2], size: int = width) -> Any:
                return vector_pointer(context, builder, arrays.dtype, matrix, [row, column], size)

            last = builder.sub(count, INT64(1))
            with cgutils.for_range_slice(builder, INT64(0), count, INT64(height)) as (top, _):
                bits, sums = INT64(0), []
                for i in range(height):
                    # A short group repeats its last row, which only stores the same sums twice.
                    place = builder.add(top, INT64(i))
                    place = call_llvm(builder, "llvm.smin.i64", INT64, place, last)
                    bits = builder.or_(bits, builder.load(builder.gep(masks, [place])))
                    row = builder.load(builder.gep(rows, [place]))
                    initial = builder.load(pointer(start, builder.mul(row, start_step)), align=4)
                    total = cgutils.alloca_once_value(builder, initial)
                    sums.append((pointer(a, row, first, 1), total, pointer(out, row)))
                with each_set_bit(builder, bits) as k:
                    line = builder.load(pointer(m, builder.add(first, k)), align=4)
                    for factors, total, _ in sums:
                        factor = builder.load(builder.gep(factors, [k]), align=4)
                        operands = spread(builder, factor, width), line, builder.load(total)
                        name = f"llvm.fmuladd.v{width}f32"
                        builder.store(call_llvm(builder, name, line.type, *operands), total)
                floors = spread(builder, builder.bitcast(floor, ir.VectorType(FLOAT, 1)), width)
                for _, total, target in sums:
                    result = builder.load(total)
                    too_low = builder.fcmp_ordered("<", result, floors)  # a NaN stays
                    builder.store(builder.select(too_low, floors, result), target, align=4)

        return types.void(arrays, block, types.intp), generate

    return add_tiles


nonzero_in_block, nonzero_in_lanes = nonzero_finder(BLOCK), nonzero_finder(LANES)
add_widest, add_32, add_16, add_8 = map(tile_adder, (WIDEST, 32, 16, LANES))


@intrinsic  # type: ignore[untyped-decorator]
def transpose_square(_: Any, out: Any, a: Any, row: Any, column: Any) -> Any:
    """Transpose the LANES × LANES square at `a[row, column]` into `out[column, row]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out_value, a_value, row, column = args

        def line(kind: Any, matrix: Any, top: Any, left: Any, i: int) -> Any:
            at = [builder.add(top, top.type(i)), left]
            return vector_pointer(context, builder, kind, matrix, at, LANES)

        lanes = range(LANES)
        lines = [builder.load(line(a, a_value, row, column, i), align=4) for i in lanes]
        for size in (4, 2, 1):  # swap the off-diagonal squares of each size
            upper = [LANES + j - size if j & size else j for j in lanes]
            lower = [LANES + j if j & size else j + size for j in lanes]
            lines = [
                shuffle(builder, lines[i & ~size], lines[i | size], lower if i & size else upper)
                for i in lanes
            ]
        for i in lanes:
            builder.store(lines[i], line(out, out_value, column, row, i), align=4)

    return types.void(out, a, types.intp, types.intp), generate


def multiply_add(out: Any, start: Any, a: Any, m: Any, shape: Any, rectify: bool) -> None:
    rows, inner, columns = shape
    listed, masks = new_list(), new_list()
    for top in range(0, rows, BLOCK):
        for first in range(0, inner, BLOCK):
            fresh, floored = (first == 0) & (len(start) == 1), rectify & (first + BLOCK >= inner)
            count = 0
            for row in range(top, min(top + BLOCK, rows)):
                bits = np.int64(fresh | floored)  # then even a row of zeros has work to do
                if first + BLOCK <= inner:
                    bits |= nonzero_in_block(a, row, first)
                else:
                    for k in range(0, inner - first, LANES):
                        bits |= nonzero_in_lanes(a, row, first + k) << k
                listed[count], masks[count] = row, bits
                count += bits != 0
            arrays = out, start if fresh else out, a, m
            block = listed, masks, count, first, 1 - fresh, ZERO if floored else NO_FLOOR
            column = 0
            while column < columns:
                width = WIDEST
                while width > LANES and column + width >= columns + LANES:
                    width //= 2
                if width == WIDEST:
                    add_widest(arrays, block, column)
                elif width == 32:
                    add_32(arrays, block, column)
                elif width == 16:
                    add_16(arrays, block, column)
                else:
                    add_8(arrays, block, column)
                column += width


def transpose(out: Any, a: Any, rows: int, columns: int) -> None:
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            transpose_square(out, a, row, column)


def implement(function: Any, kernel: Any) -> None:
    def choose(*args: Any) -> Any:
        arrays = [arg for arg in args if isinstance(arg, types.Array)]
        return kernel if all(arg == types.float32[:, ::1] for arg in arrays) else None

    overload(function, strict=False, jit_options={**OPTIONS, "_nrt": False})(choose)


implement(matrices.multiply_add, multiply_add)
implement(matrices.transpose, transpose)
