"""Schedules such as `lin_0.001`, for learning rates and other settings of SB3."""

import math
from collections.abc import Callable

SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")


def is_linear(value: object) -> bool:
    return isinstance(value, str) and value.startswith("lin_")


def linear_start(text: str) -> float:
    """The first value of RL Baselines3 Zoo's `lin_0.001`, which falls linearly to 0."""
    try:
        start = float(text.removeprefix("lin_")) if is_linear(text) else 0
    except ValueError:
        start = 0
    if not 0 < start < math.inf:
        raise ValueError(f"a schedule is lin_ and a number above 0, as in lin_0.001, not {text!r}")
    return start


def checked_schedule(text: str) -> str:
    linear_start(text)
    return text


def linear_schedule(start: float, decay: float = 1.0) -> Callable[[float], float]:
    """An SB3 schedule that falls linearly from `start` to `start * (1 - decay)`.

    Its argument is the fraction of the budget that remains.
    """
    return lambda remaining: start * (1 - decay + decay * remaining)
