"""Values that an agent logs while it trains."""

import contextlib
import contextvars
from collections.abc import Iterator

from zoo.interface.decorators import compiled, interpreted

listening: contextvars.ContextVar[list["Gauge"]] = contextvars.ContextVar("listening")


@compiled
class Gauge:
    """A named value, such as a loss. Each point of the curve gets its mean since the point before.

    Make it anywhere in an agent or its parts, and `add` to it from plain or compiled code.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.total, self.count = 0.0, 0
        listening.get([]).append(self)

    def add(self, value: float) -> None:
        self.total += float(value)
        self.count += 1

    @interpreted
    def take(self) -> tuple[float, int]:
        """The total and the count since the last call."""
        taken = float(self.total), self.count
        self.total, self.count = 0.0, 0
        return taken


@contextlib.contextmanager
def collecting() -> Iterator[list[Gauge]]:
    """The gauges that are made inside this block."""
    gauges: list[Gauge] = []
    token = listening.set(gauges)
    try:
        yield gauges
    finally:
        listening.reset(token)
