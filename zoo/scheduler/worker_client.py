"""The command's handle on one worker process. A run that crashes or hangs fails only itself."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from zoo.processes.child import Child, ChildEnded
from zoo.records.result import Result
from zoo.records.spec import PackedSpec
from zoo.scheduler.hung_runs import deadline
from zoo.scheduler.messages import FinishedRun, Heartbeat, Job, JobBatch, WorkerRefused, WorkerSetup

Listener = Callable[[Heartbeat | FinishedRun], None]


class WorkerClient:
    def __init__(self, setup: WorkerSetup) -> None:
        self.setup = setup
        self.child: Child | None = None
        self.stopped = False

    def start(self) -> Child:
        """Return the worker process, starting one if none is alive. Raises WorkerRefused."""
        if self.child is None or self.child.process.poll() is not None:
            self.child = Child("zoo.scheduler.worker")
            if self.stopped:
                self.child.kill()
            self.child.send(self.setup)
            try:
                if refusal := self.child.receive():
                    raise refusal
            except ChildEnded as ended:
                raise WorkerRefused(f"it could not start: {ended}") from None
        return self.child

    def stop(self) -> None:
        self.stopped = True
        if self.child:
            self.child.kill()

    def run_batch(self, batch: JobBatch, listener: Listener) -> None:
        """Send a batch to the worker, and pass its messages to `listener`.

        Later jobs are left undone if the process dies or must be replaced, or if the batch is slow.
        """
        child, unfinished, message = self.start(), deque(batch), None
        child.send(batch)
        try:
            while True:
                if unfinished:
                    child.deadline = deadline(batch[unfinished[0]], message)
                if (message := child.receive()) is None:
                    return
                if isinstance(message, WorkerRefused):
                    raise message
                if isinstance(message, FinishedRun):
                    unfinished.popleft()
                listener(message)
                if isinstance(message, FinishedRun) and message.replace_worker:
                    child.kill()
                    child.process.wait()
                    return
        except ChildEnded as ended:
            if unfinished and not self.stopped:
                listener(self.failure_after_exit(unfinished[0], batch[unfinished[0]], str(ended)))
        finally:
            child.deadline = None

    def failure_after_exit(self, job: Job, spec: PackedSpec, cause: str) -> FinishedRun:
        """Return the failed result of the job that the process died on, and log the cause."""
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
