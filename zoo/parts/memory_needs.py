"""Refusing, before any training, what cannot fit in memory."""

import functools
from pathlib import Path

import psutil

from zoo.interface.errors import Unsuitable


def in_units(size: float) -> str:
    for unit in ("MB", "GB", "TB"):
        size /= 1e6 if unit == "MB" else 1e3
        if size < 1000:
            break
    return f"{size:,.1f} {unit}" if size < 1e6 else f"{size:.0e} {unit}"


@functools.cache
def total_memory() -> int:
    """The machine's memory, or a container's limit if that is less."""
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else "max"
    return min(psutil.virtual_memory().total, int(text) if text.isdigit() else 2**63)


def require_memory(size: float, what: str, fix: str) -> None:
    """Call this from `Agent.configure`, with the bytes that `what` will take."""
    total = total_memory()
    if size > total:
        raise Unsuitable(f"{what} needs {in_units(size)}, and there is {in_units(total)}. {fix}")
