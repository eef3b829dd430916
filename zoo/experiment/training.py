"""Trains what a results folder lacks, and stores each run as it finishes."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.experiment.executor import Executor
from zoo.experiment.options import Options
from zoo.experiment.pending import PendingRuns
from zoo.experiment.stale_runs import StaleRuns, in_brief
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.report.board import Board
from zoo.report.writing_files import write_board
from zoo.scheduler.job_queue import Update
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.store.database import FILE, Store, empty_store, open_store

QUICK_BOARD = 2_000  # runs: a larger board is not written on an interruption, which must be prompt

Show = Callable[[Store, Matchup], None]


@dataclass(frozen=True)
class Outcome:
    trained: int
    failed: int  # on the board of the matchups that were asked for
    board: Board


def preview(plan: Plan, folder: Path, options: Options) -> list[str]:
    options.check(plan)
    with open_store(folder) if (folder / FILE).exists() else empty_store() as store:
        pending = PendingRuns(plan, store, options)
        return [line for matchup in pending.matchups for line in pending.explanation(matchup)]


def run_experiment(plan: Plan, folder: Path, options: Options, show: Show | None = None) -> Outcome:
    """`show` gets each matchup, in order, as soon as it is complete."""
    options.check(plan)
    with Executor(folder, options) as executor:
        store, progress = executor.store, executor.progress
        pending = PendingRuns(plan, store, options)
        for matchup in pending.matchups:
            if len(lines := list(pending.explanation(matchup))) > 1:
                progress.say("\n".join(lines))
        experiment = Experiment(pending, executor, show)
        experiment.record_plan()
        try:
            experiment.train()
        except KeyboardInterrupt:
            executor.dismiss()
            progress.say("Interrupted. Finished runs are kept, and the same command does the rest.")
            if sum(len(c.seeds) * len(c.entries) for c in pending.board) <= QUICK_BOARD:
                write_board(folder, store)
            raise
        board = write_board(folder, store)
        failed = sum(
            len(store.finished_seeds(each.key, "failed").intersection(matchup.seeds_for(each)))
            for matchup in pending.matchups
            for each in matchup.entries
        )
    return Outcome(experiment.trained, failed, board)


class Experiment:
    def __init__(self, pending: PendingRuns, executor: Executor, show: Show | None) -> None:
        self.pending, self.plan, self.executor, self.show = pending, pending.plan, executor, show
        self.store, self.folder, self.progress = executor.store, executor.folder, executor.progress
        self.awaited = [(each, set(pending.jobs_of(each))) for each in pending.matchups]
        self.trained = 0

    def record_plan(self) -> None:
        for old in ("md", "json", "html"):  # or a killed command would leave the last board's
            (self.folder / f"leaderboard.{old}").unlink(missing_ok=True)
        file, here = self.plan.file, self.folder.resolve()
        self.store.add_provenances(self.plan.provenances)
        self.store.set_source(os.path.relpath(file.resolve(), here) if file else None)
        self.store.set_matchups(self.pending.board)
        self.executor.record_failures(self.plan, self.pending.matchups)

    def train(self) -> None:
        self.show_complete()
        succeeded = list(filter(self.pending.history.finished, self.plan.specs))
        if jobs := self.pending.jobs():
            cutoff = RepeatedFailures(self.pending.matchups, succeeded)
            with self.progress.running(self.pending.runs):
                for update in self.executor.perform(self.plan, jobs, cutoff):
                    self.report(update)
                    self.show_complete()
            self.executor.dismiss()
            self.mark_changes()

    def report(self, update: Update) -> None:
        finished = [each.job for each in update.finished]
        runs = sum(not self.plan.specs[job.key].survey for job in finished)
        self.trained += runs
        if over := [*finished, *update.skipped]:
            for _, awaited in self.awaited:
                awaited.difference_update(over)
        current = next((matchup.name for matchup, awaited in self.awaited if awaited), "")
        self.progress.advance(runs + len(update.skipped), current, update.seconds_left)

    def show_complete(self) -> None:
        while self.awaited and not self.awaited[0][1]:
            matchup, _ = self.awaited.pop(0)
            if self.show:
                with self.progress.hidden():
                    self.show(self.store, matchup)

    def mark_changes(self) -> None:
        """Data that changed while runs were reading it leaves their rows stale."""
        history = StaleRuns(replace(self.plan, specs={}, packed={}, provenances={}), self.store)
        for matchup in self.pending.matchups:
            for place, each in enumerate(matchup.entries):
                if not each.stale and (changes := history.changed_data(each.key)):
                    stale = f"{in_brief(changes)} during the command"
                    matchup.entries[place] = replace(each, stale=stale)
                    self.progress.say(f"warning: '{each.label}' in '{matchup.name}': {stale}")
                    self.store.set_matchups(self.pending.board)
