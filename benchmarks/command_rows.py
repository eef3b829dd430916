"""The lines that time whole commands, on every core that the benchmark started with."""

import contextlib
import json
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest import mock

from measuring import Measured, alternate, compared, zoo

CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


@contextlib.contextmanager
def on_all_cores():
    """Undoes `keep_to_one_core` for a block."""
    with contextlib.ExitStack() as stack:
        if CORES:
            stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, CORES)
        yield


def seconds_of(*arguments):
    # An installed package has its bytecode, so a checkout may keep its own.
    with on_all_cores(), mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE=""):
        began = time.perf_counter()
        zoo(*arguments)
        return time.perf_counter() - began


def seconds_to_run(steps, seeds, *options):
    matchup = {"env": "FrozenLake-v1", "steps": steps, "agents": ["q-learning"]}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps({"seeds": seeds, "matchups": {"speed": matchup}}))
        return seconds_of("run", file, "--out", folder, *options)


def two_workers(repeats):
    """Less the time of the same command with runs of one step, which no second worker shortens."""
    steps, seeds = 10_000_000, 12

    def speed(workers):
        idle, busy = (seconds_to_run(n, seeds, "--workers", workers) for n in (1, steps))
        return steps * seeds / (busy - idle)

    seconds_to_run(1, 1)  # which may have to compile
    two, one = alternate(repeats, lambda _: speed(2), lambda _: speed(1))
    return [compared("two workers, start-up aside", two, "one worker", one, 1.9)]


def start_up(repeats):
    def cold_and_warm(_):
        with (
            tempfile.TemporaryDirectory() as cache,
            mock.patch.dict(os.environ, ZOO_CACHE_DIR=cache),
        ):
            return seconds_to_run(10_000, 1), seconds_to_run(10_000, 1)

    seconds_to_run(1, 1)
    helps, lists, results = alternate(
        repeats, lambda _: seconds_of("--help"), lambda _: seconds_of("list"), cold_and_warm
    )
    cold, warm = zip(*results, strict=True)
    return [
        within("`zoo --help`", helps, 0.3),
        within("`zoo list`", lists, 1),
        within("first tabular result, warm cache", warm, 2.5),
        within("first tabular result, cold cache", cold, 12),
    ]


def within(workload, seconds, target):
    middle, spread = f"{median(seconds):.2f} s", f"({min(seconds):.2f}–{max(seconds):.2f})"
    met = median(seconds) <= target
    return Measured(workload, middle, "", "", f"{middle} {spread}", f"{target:g} s", met)
