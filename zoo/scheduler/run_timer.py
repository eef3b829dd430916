"""Times the current run in a worker process, enforces its `timeout`, and sends heartbeats."""

import contextlib
import faulthandler
import threading
import time
from collections.abc import Callable, Iterator

from zoo.engine.run_envs import steps_taken
from zoo.engine.stopwatch import Stopwatch
from zoo.processes.child import SET_UP_ALLOWANCE
from zoo.scheduler.messages import Heartbeat, Job

HEARTBEAT_SECONDS = 0.2


class RunTimer:
    """Times a run. The clock stops while code compiles, so a cold cache cannot cause a timeout."""

    def __init__(self, send: Callable[[Heartbeat], None]) -> None:
        self.send, self.clock = send, Stopwatch()
        self.job: Job | None = None
        self.timeout: float | None = None
        self.progress, self.started = 0.0, False
        self.lock = threading.Lock()  # so that no heartbeat follows its run's result
        threading.Thread(target=self.send_heartbeats, daemon=True).start()

    @contextlib.contextmanager
    def watching(self, job: Job, timeout: float | None) -> Iterator[None]:
        self.progress, self.started, self.clock = 0.0, False, Stopwatch()
        self.job, self.timeout = job, timeout
        self.arm()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            with self.lock:
                self.job = None

    def report(self, progress: float) -> None:
        """Record the run's progress. At 0, set-up is over and the clock restarts."""
        self.progress = progress
        if progress == 0:
            self.started, self.clock = True, Stopwatch()
            self.arm()

    def arm(self) -> None:
        """Make the process dump its stack and exit when the time is up."""
        if self.timeout:
            left = self.timeout + (0 if self.started else SET_UP_ALLOWANCE) - self.clock.seconds
            faulthandler.dump_traceback_later(max(left, 1e-3), exit=True)

    def pause(self) -> None:
        self.clock.pause()
        faulthandler.cancel_dump_traceback_later()

    def resume(self) -> None:
        self.clock.resume()
        self.arm()

    def send_heartbeats(self) -> None:
        last = None
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with self.lock:
                training = self.started and not self.clock.pauses
                now = self.job, self.progress, training, steps_taken()
                if self.job and now != last:
                    self.send(Heartbeat(self.job, self.progress, self.clock.seconds, training))
                last = now
