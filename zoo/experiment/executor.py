"""Workers that stay while a command has runs for them, and the storing of their results."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo.experiment.pending import Options
from zoo.experiment.progress import Progress
from zoo.planning.plan import Plan
from zoo.records.matchup import Contest
from zoo.records.result import Result
from zoo.scheduler.dask_pool import cluster_crew, connected
from zoo.scheduler.job_queue import Backlog, Update
from zoo.scheduler.local_pool import local_crew
from zoo.scheduler.messages import Job, Setting
from zoo.scheduler.repeated_failures import Cutoff
from zoo.store.folder import writing_to

HEARTBEAT = 0.1  # seconds between commits


class Workforce(contextlib.ExitStack):
    """Holds the results folder's lock and its `store`. Workers start with the first jobs."""

    def __init__(self, folder: Path, options: Options) -> None:
        super().__init__()
        self.folder, self.workers = folder, options.workers
        self.progress, self.backlog = Progress(options.quiet), Backlog()
        self.crew: contextlib.ExitStack | None = None
        with contextlib.ExitStack() as stack:
            self.client = stack.enter_context(connected(options.cluster))
            self.store = stack.enter_context(writing_to(folder, self.progress.say))
            self.push(stack.pop_all())
        self.callback(self.dismiss)

    def perform(self, plan: Plan, jobs: Sequence[Job], cutoff: Cutoff) -> Iterator[Update]:
        """Yields what has been stored, several times a second. All plans must share their code."""
        if not jobs:
            return
        self.backlog.add(plan, jobs, cutoff)
        if self.crew is None:
            self.start(plan)
        while not self.backlog.drained.wait(HEARTBEAT):
            yield self.collect()
        yield self.collect()
        if self.backlog.error:
            raise self.backlog.error

    def record_failures(self, plan: Plan, contests: Sequence[Contest]) -> None:
        """A row that cannot run at all fails on every seed."""
        for contest in contests:
            for key in plan.failures.keys() & {each.key for each in contest.contestants}:
                failure, log = plan.failures[key], Job(key, 0).log
                (self.folder / "logs").mkdir(exist_ok=True)
                (self.folder / log).write_text(failure.log or failure.error, encoding="utf-8")
                result = Result(status="failed", error=failure.error, log=log)
                self.store.add((key, seed, result, None) for seed in contest.seeds)

    def start(self, plan: Plan) -> None:
        code = plan.sources.local, plan.sources.installed
        setting = Setting(self.folder.absolute(), plan.engine, *code)
        (self.folder / "logs").mkdir(exist_ok=True)
        self.crew = contextlib.ExitStack()
        if self.client is None:
            self.crew.enter_context(local_crew(self.backlog, setting, self.workers))
        else:
            self.crew.enter_context(cluster_crew(self.backlog, setting, self.client))

    def collect(self) -> Update:
        update = self.backlog.update()
        if finished := update.finished:
            self.store.add(
                ((*each.job, each.result, each.policy) for each in finished),
                {(each.job.key, *read) for each in finished for read in each.inputs.items()},
            )
        self.backlog.acknowledge(update)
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
