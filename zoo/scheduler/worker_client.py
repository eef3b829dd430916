"""Keeps one worker process. A run that fails, hangs or takes the process down fails alone."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from zoo.processes.child import SET_UP_ALLOWANCE, Child, ChildEnded
from zoo.records.result import Result
from zoo.records.spec import PackedSpec
from zoo.scheduler.messages import (
    Batch,
    FinishedRun,
    Heartbeat,
    Job,
    Refused,
    WorkerSetup,
)

Listener = Callable[[Heartbeat | FinishedRun], None]


class WorkerClient:
    def __init__(self, setup: WorkerSetup) -> None:
        self.setup = setup
        self.child: Child | None = None
        self.dismissed = False

    def start(self) -> Child:
        """The worker, which is new if the last one has died. Raises Refused."""
        if self.child is None or self.child.process.poll() is not None:
            self.child = Child("zoo.scheduler.worker")
            if self.dismissed:
                self.child.kill()
            self.child.send(self.setup)
            try:
                if refusal := self.child.receive():
                    raise refusal
            except ChildEnded as death:
                raise Refused(f"it could not start: {death}") from None
        return self.child

    def dismiss(self) -> None:
        self.dismissed = True
        if self.child:
            self.child.kill()

    def perform(self, batch: Batch, tell: Listener) -> None:
        """It may stop before the last job: after a death, or where the jobs prove slow."""
        child, left, last = self.start(), deque(batch), None
        child.send(batch)
        try:
            while True:
                if left:
                    child.deadline = deadline(batch[left[0]], last)
                if (last := child.receive()) is None:
                    return
                if isinstance(last, Refused):
                    raise last
                if isinstance(last, FinishedRun):
                    left.popleft()
                tell(last)
                if isinstance(last, FinishedRun) and last.is_last:
                    child.kill()
                    child.process.wait()
                    return
        except ChildEnded as death:
            if left and not self.dismissed:
                tell(self.failure_after_death(left[0], batch[left[0]], str(death)))
        finally:
            child.deadline = None

    def failure_after_death(self, job: Job, spec: PackedSpec, cause: str) -> FinishedRun:
        result = Result(status="failed", error=cause, log=job.log)
        try:
            with (self.setup.folder / job.log).open("a+b") as log:
                log.seek(max(log.tell() - 100_000, 0))
                if spec.timeout and cause.endswith("status 1") and b"Timeout (" in log.read():
                    result = replace(result, error=f"timed out after {spec.timeout:g} s")
                log.write(f"\nThe run failed: {result.error}\n".encode())
        except OSError:
            result = replace(result, log=None)
        return FinishedRun(job, result)


def deadline(spec: PackedSpec, last: object) -> tuple[float, str]:
    allowance = 0 if isinstance(last, Heartbeat) and last.training else SET_UP_ALLOWANCE
    verdict = f"it hung: no step in {spec.patience:g} s. If it needs longer, raise 'patience'"
    return time.monotonic() + spec.patience + allowance, verdict
