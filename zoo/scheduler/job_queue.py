"""The queue of jobs still to run. One thread for each worker takes jobs from it in batches."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from zoo.planning.plan import Plan
from zoo.records.spec import PackedSpec
from zoo.scheduler.messages import FinishedRun, Heartbeat, Job, JobBatch
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.scheduler.time_left import TimeEstimate
from zoo.scheduler.worker_client import Listener

BATCH_SECONDS = 0.1  # the expected work in a batch: short jobs are grouped to cut overhead


@dataclass(frozen=True)
class QueueUpdate:
    """What has happened in the queue since the last update was acknowledged."""

    finished: list[FinishedRun]
    skipped: list[Job]
    notes: list[str]
    seconds_left: float | None


class JobQueue:
    """Hands out jobs and collects their results. Its methods can be called from any thread."""

    def __init__(self) -> None:
        self.specs: dict[str, PackedSpec] = {}  # by key
        self.waiting: deque[Job] = deque()
        self.repeated_failures, self.time_estimate = RepeatedFailures([], []), TimeEstimate([], {})
        self.running: dict[Job, Heartbeat | None] = {}
        self.last_seconds: dict[str, float] = {}  # the seconds of each key's latest run
        self.finished: list[FinishedRun] = []
        self.skipped: list[Job] = []
        self.notes: list[str] = []
        self.error: BaseException | None = None
        self.workers = 0
        self.changed, self.closed = threading.Condition(), threading.Event()
        self.drained = threading.Event()  # no job is left; unlike `closed`, `add` clears it

    def add(self, plan: Plan, jobs: Sequence[Job], repeated_failures: RepeatedFailures) -> None:
        """Queue new jobs. Call this only when all earlier jobs are done."""
        with self.changed:
            self.specs = plan.packed
            self.waiting = deque(jobs)
            self.repeated_failures = repeated_failures
            self.time_estimate = TimeEstimate(jobs, plan.specs)
            if not self.closed.is_set():
                self.drained.clear()
            self.changed.notify_all()

    def feed_worker(self, run_batch: Callable[[JobBatch, Listener], None]) -> None:
        """Give batches to one worker until the queue is closed."""
        with self.changed:
            self.workers += 1
        try:
            while batch := self.take():
                try:
                    run_batch(batch, self.record)
                finally:
                    self.requeue_unfinished(batch)
        finally:
            with self.changed:
                self.workers -= 1

    def take(self) -> JobBatch:
        """Wait for jobs that can start and return a batch, which is empty once closed."""
        with self.changed:
            self.changed.wait_for(lambda: self.move_ready_job_to_front() or self.closed.is_set())
            jobs: list[Job] = []
            seconds = 0.0
            while self.waiting and not self.closed.is_set():
                key = self.waiting[0].key
                seconds += self.last_seconds.get(key, BATCH_SECONDS)
                if jobs and (seconds > BATCH_SECONDS or self.specs[key].exclusive):
                    break
                jobs.append(self.waiting.popleft())
            self.running.update(dict.fromkeys(jobs))
            return {job: self.specs[job.key] for job in jobs}

    def move_ready_job_to_front(self) -> bool:
        """Move the first job that can start now to the front. Return whether there is one.

        Exclusive jobs run one at a time, because they may share a simulator outside the process.
        """
        busy = any(self.specs[job.key].exclusive for job in self.running)
        ready = (job for job in self.waiting if not (busy and self.specs[job.key].exclusive))
        if (job := next(ready, None)) is None:
            return False
        self.waiting.remove(job)
        self.waiting.appendleft(job)
        return True

    def requeue_unfinished(self, batch: JobBatch) -> None:
        with self.changed:
            for job in reversed(batch):
                if job in self.running:
                    del self.running[job]
                    self.waiting.appendleft(job)
            self.drop_abandoned()
            if not (self.waiting or self.running):
                self.drained.set()
            self.changed.notify_all()

    def record(self, message: Heartbeat | FinishedRun) -> None:
        """Record a worker's heartbeat or finished run."""
        with self.changed:
            if isinstance(message, Heartbeat):
                if message.job in self.running:  # a cluster's heartbeats can arrive late
                    self.running[message.job] = message
                return
            del self.running[message.job]
            self.finished.append(message)
            self.time_estimate.finish(message.job, message.seconds)
            if message.result.status == "ok":
                self.last_seconds[message.job.key] = max(message.seconds, 1e-3)
            else:
                self.last_seconds.pop(message.job.key, None)
            self.notes += self.repeated_failures.record(message)

    def drop_abandoned(self) -> None:
        """Skip the waiting jobs of every key that keeps failing in the same way."""
        if abandoned := self.repeated_failures.newly_abandoned():
            skipped = [job for job in self.waiting if job.key in abandoned]
            self.waiting = deque(job for job in self.waiting if job.key not in abandoned)
            self.time_estimate.left -= Counter(job.key for job in skipped)
            self.skipped += skipped

    def note(self, text: str) -> None:
        """Queue a message for the user."""
        with self.changed:
            self.notes.append(text)

    def close(self, error: BaseException | None = None) -> None:
        with self.changed:
            if not self.closed.is_set():
                self.error = error
            self.closed.set()
            self.drained.set()
            self.changed.notify_all()

    def update(self) -> QueueUpdate:
        """Return the news. It is kept until `acknowledge`, so that Ctrl-C cannot lose a result."""
        with self.changed:
            heartbeats = filter(None, self.running.values())
            seconds_left = self.time_estimate.seconds_left(heartbeats, self.workers)
            return QueueUpdate(self.finished[:], self.skipped[:], self.notes[:], seconds_left)

    def acknowledge(self, update: QueueUpdate) -> None:
        with self.changed:
            del self.finished[: len(update.finished)]
            del self.skipped[: len(update.skipped)]
            del self.notes[: len(update.notes)]
