"""Timing zoo through its command line, on one core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Measured:
    """One line of the table."""

    workload: str
    ours: str
    peer: str
    theirs: str
    figure: str
    target: str
    met: bool | None  # None where there is no target


def alternate(repeats, *callables):
    """Calls each in turn with the repeat's number, and returns a list of results for each.

    A machine that slows down meanwhile then slows both sides of a ratio.
    """
    rounds = [[call(repeat) for call in callables] for repeat in range(repeats)]
    return [list(results) for results in zip(*rounds, strict=True)]


def rate(speeds):
    """The median of some speeds, in steps a second."""
    speed = median(speeds)
    return f"{speed / 1e6:,.1f} M/s" if speed >= 1e6 else f"{speed:,.0f}/s"


def ratio(ours, theirs):
    """The median of the repeats' ratios, and its text with their range."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    digits = 0 if median(ratios) >= 100 else 1 if median(ratios) >= 10 else 2
    middle, low, high = (f"{pick(ratios):,.{digits}f}" for pick in (median, min, max))
    return median(ratios), f"{middle}× ({low}–{high})" if len(ratios) > 1 else f"{middle}×"


def compared(workload, ours, peer, theirs, target=None):
    """The line for two lists of speeds, whose ratio should be at least `target`."""
    times, figure = ratio(ours, theirs)
    goal, met = (f"{target:g}×", times >= target) if target else ("", None)
    return Measured(workload, rate(ours), peer, rate(theirs), figure, goal, met)


def keep_to_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def zoo(*arguments):
    command = [sys.executable, "-m", "zoo", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def timed_run(matchup_file, engine="auto"):
    """Runs a matchup file, given as a mapping. Returns its records and the command's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps(matchup_file))
        began = time.perf_counter()
        zoo("run", file, "--out", folder, "--workers", 1, "--engine", engine)
        seconds = time.perf_counter() - began
        return json.loads(zoo("export", folder, "--curves")), seconds


def timed_call(matchup_file):
    """The seconds that `zoo.run` takes, until its results are a DataFrame."""
    import zoo as api

    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        runs = api.run(matchup_file, out=folder, workers=1, quiet=True).runs
        assert (runs.status == "ok").all()
        return time.perf_counter() - began


def records_of(matchup_file, engine):
    return timed_run(matchup_file, engine)[0]


def speed_of(record):
    return record["steps"] / record["train_seconds"]
