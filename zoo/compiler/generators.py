"""The global generators behind `random` and `np.random` in compiled code, which are Numba's own."""

from typing import Any

from numba import _helperlib


def pointers() -> tuple[int, int]:
    return _helperlib.rnd_get_py_state_ptr(), _helperlib.rnd_get_np_state_ptr()


def seed(value: int) -> None:
    for offset, pointer in enumerate(pointers()):
        _helperlib.rnd_seed(pointer, value ^ offset)


def get_state() -> list[Any]:
    return [_helperlib.rnd_get_state(pointer) for pointer in pointers()]


def set_state(states: list[Any]) -> None:
    for pointer, state in zip(pointers(), states, strict=True):
        _helperlib.rnd_set_state(pointer, state)
