"""`zoo run`: plans, trains what is missing, and shows each matchup as soon as it is complete."""

import contextlib
import sys
import time
from pathlib import Path

from rich.console import Console

from zoo.experiment.options import Options
from zoo.experiment.progress import format_seconds, say
from zoo.planning.plan import load_plan
from zoo.records.matchup import Matchup
from zoo.report.formatting import counted
from zoo.store.database import Store


def run_file(
    file: Path, folder: Path, options: Options, engine: str, *, keep_going: bool, dry_run: bool
) -> bool:
    """Returns whether every run succeeded."""
    began = time.monotonic()
    with contextlib.redirect_stdout(sys.stderr):  # keep plugins' prints out of stdout
        plan = load_plan(file, engine, keep_going=keep_going)
    for warning in plan.warnings:
        say(f"warning: {warning}")
    # These imports are slow, so they wait until the file has been accepted.
    from zoo.experiment.training import preview, run_experiment
    from zoo.report import terminal
    from zoo.report.standings import standings

    if dry_run:
        print("\n".join(preview(plan, folder, options)))
        return True

    def show(store: Store, matchup: Matchup) -> None:
        terminal.show(Console(), standings(store, matchup))

    outcome = run_experiment(plan, folder, options, show)
    terminal.show_overall(Console(), outcome.board.overall)
    elapsed = format_seconds(time.monotonic() - began)
    summary = f"Trained {counted(outcome.trained, 'run')} in {elapsed}"
    summary = summary if outcome.trained else "Nothing to train"
    if engine == "python" and not outcome.trained:
        say("Stored runs count for either engine. To train them again, give a new --out.")
    failures = f"; {outcome.failed:,} failed" if outcome.failed else ""
    say(f"{summary}{failures}. Results are in {folder}")
    return not outcome.failed
