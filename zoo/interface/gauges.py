"""Gauges: values, such as a loss, that an agent logs while it trains."""

import contextlib
import contextvars
from collections.abc import Iterator

from zoo.interface.decorators import compiled, interpreted

collected: contextvars.ContextVar[list["Gauge"]] = contextvars.ContextVar("collected")


@compiled
class Gauge:
    """A named value that an agent logs, such as a loss.

    Create a gauge anywhere in an agent or its parts, and `add` to it from Python or compiled code.
    Each point of the learning curve records the mean of the values added since the previous point.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.total, self.count = 0.0, 0
        collected.get([]).append(self)

    def add(self, value: float) -> None:
        self.total += float(value)
        self.count += 1

    @interpreted
    def take(self) -> tuple[float, int]:
        """Return the total and the count of the values added so far, and reset both."""
        taken = float(self.total), self.count
        self.total, self.count = 0.0, 0
        return taken


@contextlib.contextmanager
def collecting() -> Iterator[list[Gauge]]:
    """Yield a list that collects every gauge created inside this block."""
    gauges: list[Gauge] = []
    token = collected.set(gauges)
    try:
        yield gauges
    finally:
        collected.reset(token)
