"""A stopwatch that can leave out stretches of time."""

import contextlib
import time
from collections.abc import Iterator


class Stopwatch:
    def __init__(self) -> None:
        self.elapsed, self.since, self.pauses = 0.0, time.perf_counter(), 0

    @property
    def seconds(self) -> float:
        return self.elapsed + (0.0 if self.pauses else time.perf_counter() - self.since)

    def pause(self) -> None:
        self.elapsed = self.seconds
        self.pauses += 1

    def resume(self) -> None:
        self.pauses -= 1
        self.since = time.perf_counter()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()
