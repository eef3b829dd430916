"""Checks an environment's options, and raises errors that name the faulty option."""

import math
from numbers import Integral, Real


def check_numbers(**values: object) -> None:
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"{name} must be a number, not {value!r}")


def check_booleans(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false, not {value!r}")


def check_count(name: str, value: object, low: int, high: int, *, odd: bool = False) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value not in range(low, high + 1, 2 if odd else 1):
        kind = "an odd" if odd else "a whole"
        raise ValueError(f"{name} must be {kind} number from {low} to {high:,}, not {value!r}")
