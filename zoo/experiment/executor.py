"""Workers that stay while a command has runs for them, and the storing of their results."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo.experiment.options import Options
from zoo.experiment.progress import Progress
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.records.result import Result
from zoo.scheduler.dask_pool import connected, dask_pool
from zoo.scheduler.job_queue import JobQueue, Update
from zoo.scheduler.local_pool import local_pool
from zoo.scheduler.messages import Job, WorkerSetup
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.store.folder import writing_to

HEARTBEAT = 0.1  # seconds between commits


class Executor(contextlib.ExitStack):
    """Holds the results folder's lock and its `store`. Workers start with the first jobs."""

    def __init__(self, folder: Path, options: Options) -> None:
        super().__init__()
        self.folder, self.workers = folder, options.workers
        self.progress, self.queue = Progress(options.quiet), JobQueue()
        self.crew: contextlib.ExitStack | None = None
        with contextlib.ExitStack() as stack:
            self.client = stack.enter_context(connected(options.cluster))
            self.store = stack.enter_context(writing_to(folder, self.progress.say))
            self.push(stack.pop_all())
        self.callback(self.dismiss)

    def perform(
        self, plan: Plan, jobs: Sequence[Job], cutoff: RepeatedFailures
    ) -> Iterator[Update]:
        """Yields what has been stored, several times a second. All plans must share their code."""
        if not jobs:
            return
        self.queue.add(plan, jobs, cutoff)
        if self.crew is None:
            self.start(plan)
        while not self.queue.drained.wait(HEARTBEAT):
            yield self.collect()
        yield self.collect()
        if self.queue.error:
            raise self.queue.error

    def record_failures(self, plan: Plan, matchups: Sequence[Matchup]) -> None:
        """A row that cannot run at all fails on every seed."""
        for matchup in matchups:
            for key in plan.failures.keys() & {each.key for each in matchup.entries}:
                failure, log = plan.failures[key], Job(key, 0).log
                (self.folder / "logs").mkdir(exist_ok=True)
                (self.folder / log).write_text(failure.log or failure.error, encoding="utf-8")
                result = Result(status="failed", error=failure.error, log=log)
                self.store.add((key, seed, result, None) for seed in matchup.seeds)

    def start(self, plan: Plan) -> None:
        code = plan.sources.local, plan.sources.installed
        setup = WorkerSetup(self.folder.absolute(), plan.engine, *code)
        (self.folder / "logs").mkdir(exist_ok=True)
        self.crew = contextlib.ExitStack()
        if self.client is None:
            self.crew.enter_context(local_pool(self.queue, setup, self.workers))
        else:
            self.crew.enter_context(dask_pool(self.queue, setup, self.client))

    def collect(self) -> Update:
        update = self.queue.update()
        if finished := update.finished:
            self.store.add(
                ((*each.job, each.result, each.policy) for each in finished),
                {(each.job.key, *read) for each in finished for read in each.inputs.items()},
            )
        self.queue.acknowledge(update)
        for note in update.notes:
            self.progress.say(note)
        return update

    def dismiss(self) -> None:
        """End the workers, and keep what they have finished."""
        if self.crew is not None:
            self.crew.close()
            self.collect()
            with contextlib.suppress(OSError):
                (self.folder / "logs").rmdir()  # if it is empty
