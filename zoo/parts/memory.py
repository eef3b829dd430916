"""Refusing, before any training, what cannot fit in memory."""

import functools

import psutil

from zoo.errors import Unsuitable


def in_units(size: float) -> str:
    for unit in ("MB", "GB", "TB"):
        size /= 1e6 if unit == "MB" else 1e3
        if size < 1000:
            break
    return f"{size:,.1f} {unit}" if size < 1e6 else f"{size:.0e} {unit}"


@functools.cache
def total_memory() -> int:
    return psutil.virtual_memory().total


def require_memory(size: float, what: str, fix: str) -> None:
    """Call this from `Agent.configure`, with the bytes that `what` will take."""
    total = total_memory()
    if size > total:
        raise Unsuitable(f"{what} needs {in_units(size)}, and there is {in_units(total)}. {fix}")
