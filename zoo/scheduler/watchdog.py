"""Keeps a run's time, ends the worker at its `timeout`, and tells the coordinator that it lives."""

import contextlib
import faulthandler
import threading
import time
from collections.abc import Callable, Iterator

from zoo.engine.run_envs import steps_taken
from zoo.engine.stopwatch import Stopwatch
from zoo.processes.child import SET_UP_ALLOWANCE
from zoo.scheduler.messages import Heartbeat, Job

BEAT = 0.2  # seconds


class Watchdog:
    """Its clock stops while code compiles, so that a cold cache cannot fail a run."""

    def __init__(self, send: Callable[[Heartbeat], None]) -> None:
        self.send, self.clock = send, Stopwatch()
        self.job: Job | None = None
        self.timeout: float | None = None
        self.share, self.begun = 0.0, False
        self.lock = threading.Lock()  # so that no pulse follows its run's result
        threading.Thread(target=self.beat, daemon=True).start()

    @contextlib.contextmanager
    def watching(self, job: Job, timeout: float | None) -> Iterator[None]:
        self.share, self.begun, self.clock = 0.0, False, Stopwatch()
        self.job, self.timeout = job, timeout
        self.arm()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            with self.lock:
                self.job = None

    def report(self, share: float) -> None:
        """At 0, setting up is over and the run's own time starts."""
        self.share = share
        if share == 0:
            self.begun, self.clock = True, Stopwatch()
            self.arm()

    def arm(self) -> None:
        if self.timeout:
            left = self.timeout + (0 if self.begun else SET_UP_ALLOWANCE) - self.clock.seconds
            faulthandler.dump_traceback_later(max(left, 1e-3), exit=True)

    def pause(self) -> None:
        self.clock.pause()
        faulthandler.cancel_dump_traceback_later()

    def resume(self) -> None:
        self.clock.resume()
        self.arm()

    def beat(self) -> None:
        last = None
        while True:
            time.sleep(BEAT)
            with self.lock:
                training = self.begun and not self.clock.pauses
                now = self.job, self.share, training, steps_taken()
                if self.job and now != last:
                    self.send(Heartbeat(self.job, self.share, self.clock.seconds, training))
                last = now
