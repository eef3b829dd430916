"""`zoo run`: plans, trains what is missing, and shows each matchup as soon as it is complete."""

import contextlib
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console

from zoo.cli.progress import Progress, count, span
from zoo.config.manifest import Contest
from zoo.config.plan import Plan, load_plan
from zoo.errors import BadInput, suggest
from zoo.report import formats, terminal
from zoo.report.board import Standings, board, standings
from zoo.scheduler.pool import execute, usable_cpus
from zoo.scheduler.worker import Job
from zoo.store import FILE, Store, open_store


def say(message: str) -> None:
    print(message, file=sys.stderr)


def run_file(
    file: Path, folder: Path, workers: int | None, engine: str, only: Sequence[str], dry_run: bool
) -> bool:
    """Returns whether every run succeeded."""
    began = time.monotonic()
    with contextlib.redirect_stdout(sys.stderr):  # whatever plugins print
        plan = load_plan(file, engine)
    for warning in plan.warnings:
        say(f"warning: {warning}")
    contests = select(plan, only, file)
    if dry_run:
        preview(plan, contests, folder)
        return True

    with open_store(folder, create=True) as store:
        store.set_contests(plan.contests)
        jobs = missing(plan, contests, store.finished_seeds)
        try:
            tables = train(plan, contests, jobs, store, folder, workers or usable_cpus(), engine)
        except KeyboardInterrupt:
            say("Interrupted. Finished runs are kept, and the same command does the rest.")
            raise
        finally:
            write_board(folder, board(store))
    failed = sum(row.failed for table in tables for row in table.rows)
    trained = f"Trained {count(len(jobs))} in {span(time.monotonic() - began)}"
    outcome = f"{trained}; {failed:,} failed" if failed else trained
    if engine == "python" and not jobs:
        say("Stored runs count for either engine. To train them again, give a new --out.")
    say(f"{outcome if jobs else 'Nothing to train'}. Results are in {folder}")
    return not failed


def select(plan: Plan, only: Sequence[str], file: Path) -> list[Contest]:
    names = [contest.name for contest in plan.contests]
    for name in only:
        if name not in names:
            raise BadInput(f"{file} has no matchup '{name}'. {suggest(name, names)}")
    return [contest for contest in plan.contests if not only or contest.name in only]


def missing(
    plan: Plan, contests: Sequence[Contest], finished: Callable[[str], set[int]]
) -> list[Job]:
    """Matchup by matchup, and in each seed by seed, so that every agent's cost is known early.

    The baseline, usually the slowest, goes first, so that no core waits for it at the end.
    """
    jobs: dict[tuple[str, int], Job] = {}
    for contest in contests:
        ordered = sorted(contest.contestants, key=lambda each: each.label != contest.baseline)
        done = {each.key: finished(each.key) for each in ordered}
        for seed in contest.seeds:
            for key in done:
                if seed not in done[key]:
                    jobs.setdefault((key, seed), Job(key, seed, plan.specs[key]))
    return list(jobs.values())


def preview(plan: Plan, contests: Sequence[Contest], folder: Path) -> None:
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(open_store(folder)) if (folder / FILE).exists() else None
        finished: Callable[[str], set[int]] = store.finished_seeds if store else lambda key: set()
        for contest in contests:
            counts = Counter(job.key for job in missing(plan, [contest], finished))
            parts = [f"{c.label} {counts[c.key]}" for c in contest.contestants if counts[c.key]]
            runs = f"{count(counts.total())} to train ({', '.join(parts)})"
            print(f"{contest.name}: {runs if counts else 'nothing to train'}")


def train(
    plan: Plan,
    contests: Sequence[Contest],
    jobs: Sequence[Job],
    store: Store,
    folder: Path,
    workers: int,
    engine: str,
) -> list[Standings]:
    pending = {(job.key, job.seed) for job in jobs}
    awaited = [
        pending & {(each.key, seed) for each in contest.contestants for seed in contest.seeds}
        for contest in contests
    ]
    shown: list[Standings] = []
    console, progress = Console(), Progress(len(jobs))

    def show_complete() -> None:
        while len(shown) < len(contests) and not awaited[len(shown)]:
            shown.append(standings(store, contests[len(shown)]))
            with progress.hidden():
                terminal.show(console, shown[-1])

    show_complete()
    if jobs:
        with progress, contextlib.closing(execute(plan, jobs, folder, workers, engine)) as updates:
            for update in updates:
                store.add((f.job.key, f.job.seed, f.result, f.policy) for f in update.finished)
                done = {(each.job.key, each.job.seed) for each in update.finished}
                for runs in awaited:
                    runs -= done
                show_complete()
                current = contests[min(len(shown), len(contests) - 1)].name
                progress.advance(len(done), current, update.seconds_left)
    return shown


def write_board(folder: Path, tables: Sequence[Standings]) -> None:
    for suffix in ("md", "json"):
        draft = folder / f".leaderboard.{os.getpid()}"
        draft.write_text(formats.BOARD_FORMATS[suffix](tables), encoding="utf-8")
        draft.replace(folder / f"leaderboard.{suffix}")
