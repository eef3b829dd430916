"""The compiled forms of `zoo.parts.matrices`: vector kernels that skip zeros.

They use LLVM's portable vectors, which it splits to fit the processor. Each output is one chain of
multiply-adds in a fixed order, so the result does not depend on the vector width.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, overload

from zoo.compiler.dispatch import OPTIONS
from zoo.parts import matrices
from zoo.parts.matrices import LANES

FLOAT, INT32, INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
BLOCK = 64  # inner indices at a time: one bit each in a word
# Eight or more accumulators hide the latency of a multiply-add.
WIDEST = 128 if "+avx512f" in get_host_cpu_features() else 64


def vector_pointer(context: Any, builder: Any, kind: Any, matrix: Any, at: Any, width: int) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, at)
    return builder.bitcast(pointer, ir.VectorType(FLOAT, width).as_pointer())


def shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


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


def tile_adder(width: int) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def add_tile(_: Any, out: Any, a: Any, m: Any, row: Any, first: Any, at: Any, bits: Any) -> Any:
        """`out[row, tile] += a[row, first + k] * m[first + k, tile]` for each set bit k.

        The tile is the `width` columns from `at`, and stays in registers throughout.
        """

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            out_value, a_value, m_value, row, first, column, bits = args
            target = vector_pointer(context, builder, out, out_value, [row, column], width)
            total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
            left = cgutils.alloca_once_value(builder, bits)
            test, body, done = (builder.append_basic_block() for _ in range(3))
            builder.branch(test)
            with builder.goto_block(test):
                builder.cbranch(cgutils.is_not_null(builder, builder.load(left)), body, done)
            with builder.goto_block(body):
                bits = builder.load(left)
                builder.store(builder.and_(bits, builder.sub(bits, INT64(1))), left)
                k = builder.add(first, builder.cttz(bits, cgutils.true_bit))
                entry = vector_pointer(context, builder, a, a_value, [row, k], 1)
                factor = builder.load(entry, align=4)
                source = vector_pointer(context, builder, m, m_value, [k, column], width)
                operands = (
                    shuffle(builder, factor, factor, [0] * width),
                    builder.load(source, align=4),
                    builder.load(total),
                )
                name = f"llvm.fmuladd.v{width}f32"
                builder.store(call_llvm(builder, name, operands[0].type, *operands), total)
                builder.branch(test)
            builder.position_at_end(done)
            builder.store(builder.load(total), target, align=4)

        return types.void(out, a, m, types.intp, types.intp, types.intp, types.int64), generate

    return add_tile


nonzero_in_block, nonzero_in_lanes = nonzero_finder(BLOCK), nonzero_finder(LANES)
add_widest, add_64, add_32, add_16, add_8 = map(tile_adder, (WIDEST, 64, 32, 16, LANES))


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


def multiply_add(out: Any, a: Any, m: Any, rows: int, inner: int, columns: int) -> None:
    for first in range(0, inner, BLOCK):
        column = 0
        while column < columns:
            width = WIDEST
            while width > LANES and column + width >= columns + LANES:
                width //= 2
            # The rows come last, so that this piece of `m` stays in the nearest cache.
            for row in range(rows):
                if first + BLOCK <= inner:
                    bits = nonzero_in_block(a, row, first)
                else:
                    bits = 0
                    for k in range(0, inner - first, LANES):
                        bits |= nonzero_in_lanes(a, row, first + k) << k
                if bits == 0:
                    continue
                if width == WIDEST:
                    add_widest(out, a, m, row, first, column, bits)
                elif width == 64:
                    add_64(out, a, m, row, first, column, bits)
                elif width == 32:
                    add_32(out, a, m, row, first, column, bits)
                elif width == 16:
                    add_16(out, a, m, row, first, column, bits)
                else:
                    add_8(out, a, m, row, first, column, bits)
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
