"""The runs that are left, which the workers' threads take in batches."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from zoo.planning.plan import Plan
from zoo.records.spec import PackedSpec
from zoo.scheduler.messages import Batch, FinishedRun, Heartbeat, Job
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.scheduler.time_left import TimeEstimate
from zoo.scheduler.worker_client import Listener

BATCH_SECONDS = 0.1  # of expected work, so that handing it out costs little


@dataclass(frozen=True)
class Update:
    finished: list[FinishedRun]
    skipped: list[Job]
    notes: list[str]
    seconds_left: float | None


class JobQueue:
    def __init__(self) -> None:
        self.specs: dict[str, PackedSpec] = {}  # by key
        self.waiting: deque[Job] = deque()
        self.cutoff, self.forecast = RepeatedFailures([], []), TimeEstimate([], {})
        self.out: dict[Job, Heartbeat | None] = {}
        self.costs: dict[str, float] = {}  # the seconds of each key's latest run
        self.finished: list[FinishedRun] = []
        self.skipped: list[Job] = []
        self.notes: list[str] = []
        self.error: BaseException | None = None
        self.workers = 0
        self.changed, self.over = threading.Condition(), threading.Event()
        self.drained = threading.Event()  # for now; `over` is for good

    def add(self, plan: Plan, jobs: Sequence[Job], cutoff: RepeatedFailures) -> None:
        """Once the earlier jobs are done."""
        with self.changed:
            self.specs = plan.packed
            self.waiting, self.cutoff, self.forecast = (
                deque(jobs),
                cutoff,
                TimeEstimate(jobs, plan.specs),
            )
            if not self.over.is_set():
                self.drained.clear()
            self.changed.notify_all()

    def staff(self, perform: Callable[[Batch, Listener], None]) -> None:
        """Feed one worker until `close`. What it does not finish goes back in front."""
        with self.changed:
            self.workers += 1
        try:
            while batch := self.take():
                try:
                    perform(batch, self.hear)
                finally:
                    self.give_back(batch)
        finally:
            with self.changed:
                self.workers -= 1

    def take(self) -> Batch:
        with self.changed:
            self.changed.wait_for(lambda: self.bring_forward() or self.over.is_set())
            jobs: list[Job] = []
            seconds = 0.0
            while self.waiting and not self.over.is_set():
                seconds += self.costs.get(self.waiting[0].key, BATCH_SECONDS)
                if jobs and (seconds > BATCH_SECONDS or self.specs[self.waiting[0].key].exclusive):
                    break
                jobs.append(self.waiting.popleft())
            self.out.update(dict.fromkeys(jobs))
            return {job: self.specs[job.key] for job in jobs}

    def bring_forward(self) -> bool:
        """Put a job that can start now in front, if there is one.

        A simulator that instances share may lie outside the process, so its runs take turns.
        """
        busy = any(self.specs[job.key].exclusive for job in self.out)
        ready = (job for job in self.waiting if not (busy and self.specs[job.key].exclusive))
        if (job := next(ready, None)) is None:
            return False
        self.waiting.remove(job)
        self.waiting.appendleft(job)
        return True

    def give_back(self, batch: Batch) -> None:
        with self.changed:
            for job in reversed(batch):
                if self.out.pop(job, False) is not False:
                    self.waiting.appendleft(job)
            self.drop_abandoned()
            if not (self.waiting or self.out):
                self.drained.set()
            self.changed.notify_all()

    def hear(self, message: Heartbeat | FinishedRun) -> None:
        with self.changed:
            if isinstance(message, Heartbeat):
                if message.job in self.out:  # a cluster's pulses can come late
                    self.out[message.job] = message
                return
            del self.out[message.job]
            self.finished.append(message)
            self.forecast.finish(message.job, message.seconds)
            if message.result.status == "ok":
                self.costs[message.job.key] = max(message.seconds, 1e-3)
            else:
                self.costs.pop(message.job.key, None)
            self.notes += self.cutoff.hear(message)

    def drop_abandoned(self) -> None:
        if abandoned := self.cutoff.newly_abandoned():
            skipped = [job for job in self.waiting if job.key in abandoned]
            self.waiting = deque(job for job in self.waiting if job.key not in abandoned)
            self.forecast.left -= Counter(job.key for job in skipped)
            self.skipped += skipped

    def note(self, text: str) -> None:
        with self.changed:
            self.notes.append(text)

    def close(self, error: BaseException | None = None) -> None:
        with self.changed:
            if not self.over.is_set():
                self.error = error
            self.over.set()
            self.drained.set()
            self.changed.notify_all()

    def update(self) -> Update:
        """What has happened since `acknowledge`, so that an interruption in between loses none."""
        with self.changed:
            pulses = filter(None, self.out.values())
            seconds_left = self.forecast.seconds_left(pulses, self.workers)
            return Update(self.finished[:], self.skipped[:], self.notes[:], seconds_left)

    def acknowledge(self, update: Update) -> None:
        with self.changed:
            del self.finished[: len(update.finished)]
            del self.skipped[: len(update.skipped)]
            del self.notes[: len(update.notes)]
