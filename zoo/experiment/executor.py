"""Runs jobs on a pool of workers, and stores their results as they arrive."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo.experiment.options import Options
from zoo.experiment.progress import Progress
from zoo.experiment.results_folder import refuse_foreign_board
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.records.result import Result
from zoo.scheduler.dask_pool import connect_to, dask_pool
from zoo.scheduler.job_queue import JobQueue, QueueUpdate
from zoo.scheduler.local_pool import local_pool
from zoo.scheduler.messages import Job, WorkerSetup
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.store.locking import writing_to

COMMIT_SECONDS = 0.1  # between writes to the store


class Executor(contextlib.ExitStack):
    """A context manager that holds the results folder's lock, its `store` and the worker pool.

    The pool starts with the first jobs, and is reused for later ones.
    """

    def __init__(self, folder: Path, options: Options) -> None:
        super().__init__()
        refuse_foreign_board(folder)
        self.folder, self.workers = folder, options.workers
        self.progress, self.queue = Progress(options.quiet), JobQueue()
        self.pool: contextlib.ExitStack | None = None
        with contextlib.ExitStack() as stack:
            self.client = stack.enter_context(connect_to(options.cluster))
            self.store = stack.enter_context(writing_to(folder, self.progress.say))
            self.push(stack.pop_all())
        self.callback(self.stop)

    def run_jobs(
        self, plan: Plan, jobs: Sequence[Job], repeated_failures: RepeatedFailures
    ) -> Iterator[QueueUpdate]:
        """Run the jobs, and yield what has been stored several times a second.

        Every plan given to one executor must have the same code, since the workers are reused.
        """
        if not jobs:
            return
        self.queue.add(plan, jobs, repeated_failures)
        if self.pool is None:
            self.start(plan)
        while not self.queue.drained.wait(COMMIT_SECONDS):
            yield self.collect()
        yield self.collect()
        if self.queue.error:
            raise self.queue.error

    def record_failures(self, plan: Plan, matchups: Sequence[Matchup]) -> None:
        """Store a failure on every seed for each entry that could not be loaded."""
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
        self.pool = contextlib.ExitStack()
        if self.client is None:
            self.pool.enter_context(local_pool(self.queue, setup, self.workers))
        else:
            self.pool.enter_context(dask_pool(self.queue, setup, self.client))

    def collect(self) -> QueueUpdate:
        """Store the runs that have finished, and print the queue's messages."""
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

    def stop(self) -> None:
        """Stop the workers, and store what they have finished."""
        if self.pool is not None:
            self.pool.close()
            self.collect()
            with contextlib.suppress(OSError):
                (self.folder / "logs").rmdir()  # if it is empty
