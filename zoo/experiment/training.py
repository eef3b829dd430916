"""Trains what a results folder lacks, and stores each run as it finishes."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.experiment.executor import Workforce
from zoo.experiment.pending import Agenda, Options
from zoo.experiment.stale_runs import History, in_brief
from zoo.planning.plan import Plan
from zoo.records.matchup import Contest
from zoo.report.board import Board
from zoo.report.writing_files import write_board
from zoo.scheduler.job_queue import Update
from zoo.scheduler.repeated_failures import Cutoff
from zoo.store.database import FILE, Store, empty_store, open_store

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
    with Workforce(folder, options) as force:
        store, progress = force.store, force.progress
        agenda = Agenda(plan, store, options)
        for contest in agenda.contests:
            if len(lines := list(agenda.explanation(contest))) > 1:
                progress.say("\n".join(lines))
        campaign = Campaign(agenda, force, show)
        campaign.record_plan()
        try:
            campaign.train()
        except KeyboardInterrupt:
            force.dismiss()
            progress.say("Interrupted. Finished runs are kept, and the same command does the rest.")
            if sum(len(c.seeds) * len(c.contestants) for c in agenda.board) <= QUICK_BOARD:
                write_board(folder, store)
            raise
        board = write_board(folder, store)
        failed = sum(
            len(store.finished_seeds(each.key, "failed").intersection(contest.seeds_for(each)))
            for contest in agenda.contests
            for each in contest.contestants
        )
    return Outcome(campaign.trained, failed, board)


class Campaign:
    def __init__(self, agenda: Agenda, force: Workforce, show: Show | None) -> None:
        self.agenda, self.plan, self.force, self.show = agenda, agenda.plan, force, show
        self.store, self.folder, self.progress = force.store, force.folder, force.progress
        self.awaited = [(each, set(agenda.jobs_of(each))) for each in agenda.contests]
        self.trained = 0

    def record_plan(self) -> None:
        for old in ("md", "json", "html"):  # or a killed command would leave the last board's
            (self.folder / f"leaderboard.{old}").unlink(missing_ok=True)
        file, here = self.plan.file, self.folder.resolve()
        self.store.add_origins(self.plan.origins)
        self.store.set_source(os.path.relpath(file.resolve(), here) if file else None)
        self.store.set_contests(self.agenda.board)
        self.force.record_failures(self.plan, self.agenda.contests)

    def train(self) -> None:
        self.show_complete()
        succeeded = list(filter(self.agenda.history.finished, self.plan.specs))
        if jobs := self.agenda.jobs():
            cutoff = Cutoff(self.agenda.contests, succeeded)
            with self.progress.running(self.agenda.runs):
                for update in self.force.perform(self.plan, jobs, cutoff):
                    self.report(update)
                    self.show_complete()
            self.force.dismiss()
            self.mark_changes()

    def report(self, update: Update) -> None:
        finished = [each.job for each in update.finished]
        runs = sum(not self.plan.specs[job.key].survey for job in finished)
        self.trained += runs
        if over := [*finished, *update.skipped]:
            for _, awaited in self.awaited:
                awaited.difference_update(over)
        current = next((contest.name for contest, awaited in self.awaited if awaited), "")
        self.progress.advance(runs + len(update.skipped), current, update.seconds_left)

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
