"""Random generators as compiled code sees them.

It shares a NumPy `Generator` with Python. Behind `random` and `np.random` it has two of its own.
"""

import ctypes

import numpy as np
from numba import _helperlib, types

GeneratorType = types.NumPyRandomGeneratorType
GENERATOR = GeneratorType("NumPyRandomGeneratorType")
GENERATOR_WORDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")

unwrap_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
BitGenerator = ctypes.c_ssize_t * 4  # the start of NumPy's `bitgen_t`: a state and three functions


class Twister(ctypes.Structure):
    """Numba's `rnd_state_t`."""

    _fields_ = (
        ("index", ctypes.c_int),
        ("words", ctypes.c_uint * 624),
        ("has_gauss", ctypes.c_int),
        ("gauss", ctypes.c_double),
        ("is_initialized", ctypes.c_int),
    )


def words_of(generator: np.random.Generator) -> tuple[int, ...]:
    address = unwrap_capsule(generator.bit_generator.capsule, b"BitGenerator")
    return tuple(BitGenerator.from_address(address))


def pointers() -> tuple[int, int]:
    return _helperlib.rnd_get_py_state_ptr(), _helperlib.rnd_get_np_state_ptr()


def seed(value: int) -> None:
    for offset, pointer in enumerate(pointers()):
        _helperlib.rnd_seed(pointer, value ^ offset)


def get_state() -> list[bytes]:
    return [ctypes.string_at(pointer, ctypes.sizeof(Twister)) for pointer in pointers()]


def set_state(states: list[bytes]) -> None:
    for pointer, state in zip(pointers(), states, strict=True):
        ctypes.memmove(pointer, state, len(state))
