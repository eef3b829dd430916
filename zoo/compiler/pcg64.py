"""`random()` of NumPy's default generator, inlined (O'Neill, 2014: PCG XSL RR 128/64).

Numba calls NumPy through a pointer, and must put its registers away around each draw. This steps
the same state in place, so Python and every other method carry on from it.
"""

import ctypes
import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, overload_method, register_model
from numba.np.random.generator_core import NumPyRandomGeneratorTypeModel
from numba.np.random.generator_methods import NumPyRandomGeneratorType_random

from zoo.compiler.dispatch import INLINED
from zoo.compiler.generators import GENERATOR, GeneratorType, words_of
from zoo.compiler.optimising import set_alias_class

MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
WORD, WIDE = ir.IntType(64), ir.IntType(128)


class Pcg64Type(GeneratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Pcg64")
        self.name = "Pcg64"

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == GENERATOR else None


register_model(Pcg64Type)(NumPyRandomGeneratorTypeModel)
PCG64 = Pcg64Type()
lower_cast(PCG64, GENERATOR)(lambda context, builder, source, target, value: value)


@functools.cache
def has_known_layout() -> bool:
    """Whether NumPy keeps the state and the increment as two little-endian 128-bit integers."""
    generator = np.random.Generator(np.random.PCG64(0))
    stated: Any = generator.bit_generator.state["state"]
    address = ctypes.c_size_t.from_address(words_of(generator)[0]).value
    expected = b"".join(stated[name].to_bytes(16, "little") for name in ("state", "inc"))
    return ctypes.string_at(address, len(expected)) == expected


def generator_type(generator: np.random.Generator) -> Any:
    inlined = type(generator.bit_generator) is np.random.PCG64 and has_known_layout()
    return PCG64 if inlined else GENERATOR


@intrinsic  # type: ignore[untyped-decorator]
def next_double(_: Any, generator: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        held = context.make_helper(builder, generator, args[0]).bit_generator
        bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bits"), held)
        place = builder.load(builder.inttoptr(bits.state, WIDE.as_pointer().as_pointer()))
        increment = builder.load(builder.gep(place, [WORD(1)]), align=8)
        before = builder.load(place, align=8)
        state = builder.add(builder.mul(before, WIDE(MULTIPLIER)), increment)
        stored = builder.store(state, place, align=8)
        for access in (place, increment, before, stored):
            set_alias_class(access, "pcg64" if access in (before, stored) else "pcg64 constants")

        high = builder.trunc(builder.lshr(state, WIDE(64)), WORD)
        folded = builder.xor(high, builder.trunc(state, WORD))
        rotate = builder.module.declare_intrinsic(
            "llvm.fshr", [WORD], ir.FunctionType(WORD, [WORD] * 3)
        )
        word = builder.call(rotate, [folded, folded, builder.lshr(high, WORD(58))])
        whole = builder.sitofp(builder.lshr(word, WORD(11)), ir.DoubleType())
        return builder.fmul(whole, ir.DoubleType()(2.0**-53))

    return types.float64(generator), build


@overload_method(Pcg64Type, "random", jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def random(inst: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    given = [each for each in (size, dtype) if isinstance(each, types.Type)]
    if all(isinstance(each, types.Omitted) for each in given):
        return lambda inst, size=None, dtype=np.float64: next_double(inst)
    return NumPyRandomGeneratorType_random(inst, size, dtype)
