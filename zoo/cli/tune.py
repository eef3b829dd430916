"""`zoo tune`: searches, writes the tuned file, and prints what was chosen."""

import contextlib
import sys
from pathlib import Path

from zoo.cli.describe import print_table
from zoo.experiment.options import Options
from zoo.experiment.progress import say
from zoo.planning.plan import load_plan
from zoo.records.matchup import inline_yaml
from zoo.report.formatting import counted, decimals, number
from zoo.tuning.sampler import Search
from zoo.tuning.search import Tuning
from zoo.tuning.yaml_writing import read_tuned_file, write_tuned_file


def tune_file(file: Path, folder: Path, options: Options, trials: int, seeds: int) -> bool:
    """Returns whether every search found settings that work."""
    target = file.with_name(f"{file.stem}.tuned.yaml")
    with contextlib.redirect_stdout(sys.stderr):  # keep plugins' prints out of stdout
        plan = load_plan(file)
        earlier = read_tuned_file(target, file)
        for warning in plan.warnings:
            say(f"warning: {warning}")
        tuning = Tuning(plan, options, trials, seeds, earlier)
        for sentence in tuning.untuned:
            say(f"warning: {sentence}")
        each = f"{counted(trials, 'trial')} × {counted(seeds, 'seed')}"
        runs = counted(tuning.runs, "run")
        say(f"Tuning {counted(len(tuning.searches), 'agent')} with {each}: {runs}")
        try:
            tuning.run(folder)
        except KeyboardInterrupt:
            say("Interrupted. Finished runs are kept, and the same command does the rest.")
            raise
    write_tuned_file(target, file, tuning.tuned_file())
    print_table(("matchup", "agent", "as given", "tuned", "with"), map(summary, tuning.searches))
    say(f"These scores are the best of many, so optimistic. For fair ones: zoo run {target}")
    if hopeless := [each for each in tuning.searches if each.best.score is None]:
        labels = ", ".join(each.entry.label for each in hopeless)
        say(f"Every trial failed for {labels}. For the causes: zoo leaderboard {folder}")
    return not hopeless


def summary(search: Search) -> list[str]:
    first, best = search.trials[0], search.best
    digits = decimals([first.score, best.score])
    values = ", ".join(f"{name}: {inline_yaml(value)}" for name, value in best.values.items())
    scores = [number(trial.score, digits) for trial in (first, best)]
    return [search.matchup.name, search.entry.label, *scores, values or "no change"]
