"""Trains the runs that a results folder lacks, shows each matchup, and writes the board."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.experiment.executor import Executor
from zoo.experiment.options import Options
from zoo.experiment.pending import PendingRuns
from zoo.experiment.stale_runs import RunHistory, summarise_changes
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.report.board import Board
from zoo.report.export import write_board
from zoo.report.writing_files import BOARD_FILES
from zoo.scheduler.job_queue import QueueUpdate
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.store.database import FILE, Store, empty_store, open_store

MAX_RUNS_FOR_QUICK_BOARD = 2_000  # a larger board takes too long to write after Ctrl-C

ShowMatchup = Callable[[Store, Matchup], None]


@dataclass(frozen=True)
class ExperimentSummary:
    trained: int  # runs
    failed: int  # runs in the selected matchups, including those of earlier commands
    board: Board


def preview(plan: Plan, folder: Path, options: Options) -> list[str]:
    """Return the lines of `--dry-run`: what would be trained, and why."""
    options.check(plan)
    with open_store(folder) if (folder / FILE).exists() else empty_store() as store:
        pending = PendingRuns(plan, store, options)
        return [line for matchup in pending.matchups for line in pending.explanation(matchup)]


def run_experiment(
    plan: Plan, folder: Path, options: Options, show: ShowMatchup | None = None
) -> ExperimentSummary:
    """Train the missing runs. `show` is called on each matchup, in order, once it is complete."""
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
            executor.stop()
            progress.say("Interrupted. Finished runs are kept, and the same command does the rest.")
            runs = sum(len(matchup.seeds) * len(matchup.entries) for matchup in pending.board)
            if runs <= MAX_RUNS_FOR_QUICK_BOARD:
                write_board(folder, store)
            raise
        board = write_board(folder, store)
        failed = sum(
            len(store.finished_seeds(each.key, "failed").intersection(matchup.seeds_for(each)))
            for matchup in pending.matchups
            for each in matchup.entries
        )
    return ExperimentSummary(experiment.trained, failed, board)


class Experiment:
    """Trains the pending runs, and tracks which jobs each matchup still waits for."""

    def __init__(self, pending: PendingRuns, executor: Executor, show: ShowMatchup | None) -> None:
        self.pending, self.plan, self.executor, self.show = pending, pending.plan, executor, show
        self.store, self.folder, self.progress = executor.store, executor.folder, executor.progress
        self.awaited = [(each, set(pending.jobs_of(each))) for each in pending.matchups]
        self.trained = 0

    def record_plan(self) -> None:
        for suffix in BOARD_FILES:  # so that a killed command leaves no outdated board
            (self.folder / f"leaderboard.{suffix}").unlink(missing_ok=True)
        file, here = self.plan.file, self.folder.resolve()
        self.store.add_provenances(self.plan.provenances)
        self.store.set_source(os.path.relpath(file.resolve(), here) if file else None)
        self.store.set_matchups(self.pending.board)
        self.executor.record_failures(self.plan, self.pending.matchups)

    def train(self) -> None:
        self.show_complete()
        succeeded = list(filter(self.pending.history.finished, self.plan.specs))
        if jobs := self.pending.jobs():
            repeated_failures = RepeatedFailures(self.pending.matchups, succeeded)
            with self.progress.running(self.pending.runs):
                for update in self.executor.run_jobs(self.plan, jobs, repeated_failures):
                    self.report(update)
                    self.show_complete()
            self.executor.stop()
            self.mark_changed_data()

    def report(self, update: QueueUpdate) -> None:
        finished = [each.job for each in update.finished]
        runs = sum(not self.plan.specs[job.key].survey for job in finished)
        self.trained += runs
        if ended := [*finished, *update.skipped]:
            for _, awaited in self.awaited:
                awaited.difference_update(ended)
        current = next((matchup.name for matchup, awaited in self.awaited if awaited), "")
        self.progress.advance(runs + len(update.skipped), current, update.seconds_left)

    def show_complete(self) -> None:
        while self.awaited and not self.awaited[0][1]:
            matchup, _ = self.awaited.pop(0)
            if self.show:
                with self.progress.hidden():
                    self.show(self.store, matchup)

    def mark_changed_data(self) -> None:
        """Mark an entry stale if a data file changed while its runs were reading it."""
        history = RunHistory(replace(self.plan, specs={}, packed={}, provenances={}), self.store)
        for matchup in self.pending.matchups:
            for index, each in enumerate(matchup.entries):
                if not each.stale and (changes := history.changed_data(each.key)):
                    stale = f"{summarise_changes(changes)} during the command"
                    matchup.entries[index] = replace(each, stale=stale)
                    self.progress.say(f"warning: '{each.label}' in '{matchup.name}': {stale}")
                    self.store.set_matchups(self.pending.board)
