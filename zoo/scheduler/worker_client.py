"""Keeps one worker process. A run that fails, hangs or takes the process down fails alone."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from zoo.processes.child import SET_UP_ALLOWANCE, Child, Gone
from zoo.records.result import Result
from zoo.scheduler.messages import (
    Batch,
    Finished,
    Job,
    Order,
    Pulse,
    Refused,
    Setting,
)

Listener = Callable[[Pulse | Finished], None]


class Hand:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.child: Child | None = None
        self.dismissed = False

    def start(self) -> Child:
        """The worker, which is new if the last one has died. Raises Refused."""
        if self.child is None or self.child.process.poll() is not None:
            self.child = Child("zoo.scheduler.worker")
            if self.dismissed:
                self.child.kill()
            self.child.send(self.setting)
            try:
                if refusal := self.child.receive():
                    raise refusal
            except Gone as death:
                raise Refused(f"it could not start: {death}") from None
        return self.child

    def dismiss(self) -> None:
        self.dismissed = True
        if self.child:
            self.child.kill()

    def perform(self, batch: Batch, tell: Listener) -> None:
        """It may stop before the last job: after a death, or where the jobs prove slow."""
        child, left, last = self.start(), deque(batch.jobs), None
        child.send(batch)
        try:
            while True:
                if left:
                    child.deadline = deadline(batch.orders[left[0].key], last)
                if (last := child.receive()) is None:
                    return
                if isinstance(last, Refused):
                    raise last
                if isinstance(last, Finished):
                    left.popleft()
                tell(last)
                if isinstance(last, Finished) and last.is_last:
                    child.kill()
                    child.process.wait()
                    return
        except Gone as death:
            if left and not self.dismissed:
                tell(self.obituary(left[0], batch.orders[left[0].key], str(death)))
        finally:
            child.deadline = None

    def obituary(self, job: Job, order: Order, cause: str) -> Finished:
        result = Result(status="failed", error=cause, log=job.log)
        try:
            with (self.setting.folder / job.log).open("a+b") as log:
                log.seek(max(log.tell() - 100_000, 0))
                if order.timeout and cause.endswith("status 1") and b"Timeout (" in log.read():
                    result = replace(result, error=f"timed out after {order.timeout:g} s")
                log.write(f"\nThe run failed: {result.error}\n".encode())
        except OSError:
            result = replace(result, log=None)
        return Finished(job, result)


def deadline(order: Order, last: object) -> tuple[float, str]:
    allowance = 0 if isinstance(last, Pulse) and last.training else SET_UP_ALLOWANCE
    verdict = f"it hung: no step in {order.patience:g} s. If it needs longer, raise 'patience'"
    return time.monotonic() + order.patience + allowance, verdict
