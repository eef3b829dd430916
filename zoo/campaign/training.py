"""Trains what a results folder lacks, and stores each run as it finishes."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.campaign.agenda import Agenda, Options
from zoo.campaign.folder import writing_to
from zoo.campaign.history import History, in_brief
from zoo.campaign.progress import Progress
from zoo.config.manifest import Contest
from zoo.config.plan import Plan
from zoo.config.result import Result
from zoo.report.board import Board
from zoo.report.publish import write_board
from zoo.scheduler.backlog import Backlog, Update
from zoo.scheduler.cluster import cluster_crew, connected
from zoo.scheduler.crew import local_crew
from zoo.scheduler.cutoff import Cutoff
from zoo.scheduler.messages import Job, Setting
from zoo.store import FILE, Store, empty_store, open_store

HEARTBEAT = 0.1  # seconds between commits
QUICK_BOARD = 2_000  # runs: a larger board is not written on an interruption, which must be prompt

Show = Callable[[Store, Contest], None]


@dataclass(frozen=True)
class Outcome:
    trained: int
    failed: int  # on the board of the matchups that were asked for
    board: Board


def preview(plan: Plan, folder: Path, options: Options) -> list[str]:
    options.check(plan)
    with open_store(folder) if (folder / FILE).exists() else empty_store() as store:
        agenda = Agenda(plan, store, options)
        return [line for contest in agenda.contests for line in agenda.explanation(contest)]


def conduct(plan: Plan, folder: Path, options: Options, show: Show | None = None) -> Outcome:
    """`show` gets each matchup, in order, as soon as it is complete."""
    options.check(plan)
    progress = Progress(options.quiet)
    with connected(options.cluster) as client, writing_to(folder, progress.say) as store:
        agenda = Agenda(plan, store, options)
        for contest in agenda.contests:
            if len(lines := list(agenda.explanation(contest))) > 1:
                progress.say("\n".join(lines))
        campaign = Campaign(agenda, store, folder, progress, show)
        campaign.record_plan()
        try:
            campaign.train(replace(options, cluster=client))
        except KeyboardInterrupt:
            progress.say("Interrupted. Finished runs are kept, and the same command does the rest.")
            if sum(len(c.seeds) * len(c.contestants) for c in agenda.board) <= QUICK_BOARD:
                write_board(folder, store)
            raise
        board = write_board(folder, store)
        failed = sum(
            len(store.finished_seeds(each.key, "failed").intersection(contest.seeds))
            for contest in agenda.contests
            for each in contest.contestants
        )
    return Outcome(campaign.trained, failed, board)


class Campaign:
    def __init__(
        self, agenda: Agenda, store: Store, folder: Path, progress: Progress, show: Show | None
    ) -> None:
        self.agenda, self.plan, self.store, self.folder = agenda, agenda.plan, store, folder
        self.progress, self.show = progress, show
        self.awaited = [(each, set(agenda.missing[each.name])) for each in agenda.contests]
        self.trained = 0

    def record_plan(self) -> None:
        for old in ("md", "json", "html"):  # or a killed command would leave the last board's
            (self.folder / f"leaderboard.{old}").unlink(missing_ok=True)
        file, here = self.plan.file, self.folder.resolve()
        self.store.add_origins(self.plan.origins)
        self.store.set_source(os.path.relpath(file.resolve(), here) if file else None)
        self.store.set_contests(self.agenda.board)
        for contest in self.agenda.contests:
            for key in self.plan.failures.keys() & {each.key for each in contest.contestants}:
                self.record_failure(key, contest.seeds)

    def record_failure(self, key: str, seeds: list[int]) -> None:
        failure, log = self.plan.failures[key], Job(key, 0).log
        (self.folder / "logs").mkdir(exist_ok=True)
        (self.folder / log).write_text(failure.log or failure.error, encoding="utf-8")
        result = Result(status="failed", error=failure.error, log=log)
        self.store.add((key, seed, result, None) for seed in seeds)

    def train(self, options: Options) -> None:
        self.show_complete()
        if not (jobs := self.agenda.jobs()):
            return
        succeeded = list(filter(self.agenda.history.finished, self.plan.specs))
        backlog = Backlog(self.plan, jobs, Cutoff(self.agenda.contests, succeeded))
        try:
            with self.progress.running(self.agenda.runs), self.crew(backlog, options):
                while not backlog.over.wait(HEARTBEAT):
                    self.collect(backlog)
                    self.show_complete()
        finally:
            self.collect(backlog)
        if backlog.error:
            raise backlog.error
        self.mark_changes()
        self.show_complete()

    @contextlib.contextmanager
    def crew(self, backlog: Backlog, options: Options) -> Iterator[None]:
        plan, logs = self.plan, self.folder / "logs"
        setting = Setting(
            self.folder.absolute(), Path.cwd(), plan.engine, plan.local, plan.installed
        )
        logs.mkdir(exist_ok=True)
        try:
            if options.cluster is None:
                crew = local_crew(backlog, setting, options.workers)
            else:
                crew = cluster_crew(backlog, setting, options.cluster)
            with crew:
                yield
        finally:
            with contextlib.suppress(OSError):
                logs.rmdir()  # if it is empty

    def collect(self, backlog: Backlog) -> None:
        update = backlog.update()
        if finished := update.finished:
            self.store.add(
                ((*each.job, each.result, each.policy) for each in finished),
                {(each.job.key, *read) for each in finished for read in each.inputs.items()},
            )
        backlog.acknowledge(update)
        self.report(update)

    def report(self, update: Update) -> None:
        runs = [each.job for each in update.finished if not self.plan.specs[each.job.key].survey]
        self.trained += len(runs)
        if over := [*runs, *update.skipped]:
            for _, awaited in self.awaited:
                awaited.difference_update(over)
        for note in update.notes:
            self.progress.say(note)
        current = next((contest.name for contest, awaited in self.awaited if awaited), "")
        self.progress.advance(len(over), current, update.seconds_left)

    def show_complete(self) -> None:
        while self.awaited and not self.awaited[0][1]:
            contest, _ = self.awaited.pop(0)
            if self.show:
                with self.progress.hidden():
                    self.show(self.store, contest)

    def mark_changes(self) -> None:
        """Data that changed while runs were reading it leaves their rows stale."""
        history = History(replace(self.plan, specs={}, packed={}, origins={}), self.store)
        for contest in self.agenda.contests:
            for place, each in enumerate(contest.contestants):
                if not each.stale and (changes := history.changed_data(each.key)):
                    stale = f"{in_brief(changes)} during the command"
                    contest.contestants[place] = replace(each, stale=stale)
                    self.progress.say(f"warning: '{each.label}' in '{contest.name}': {stale}")
                    self.store.set_contests(self.agenda.board)
