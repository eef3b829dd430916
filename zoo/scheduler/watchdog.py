"""Ends a worker whose run takes too long, wherever it is stuck, and logs where that was."""

import faulthandler

from zoo.engine.clock import Stopwatch


class Watchdog:
    """Its clock stops while code compiles, so that a cold cache cannot fail a run."""

    def __init__(self, timeout: float | None, allowance: float) -> None:
        self.timeout, self.allowance = timeout, allowance
        self.clock = Stopwatch()

    def __enter__(self) -> None:
        self.arm()

    def __exit__(self, *error: object) -> None:
        faulthandler.cancel_dump_traceback_later()

    def begin(self) -> None:
        """Setting up is over, and the run's own time starts."""
        self.allowance, self.clock = 0.0, Stopwatch()
        self.arm()

    def arm(self) -> None:
        if self.timeout:
            left = self.timeout + self.allowance - self.clock.seconds
            faulthandler.dump_traceback_later(max(left, 1e-3), exit=True)

    def pause(self) -> None:
        self.clock.pause()
        faulthandler.cancel_dump_traceback_later()

    def resume(self) -> None:
        self.clock.resume()
        self.arm()
