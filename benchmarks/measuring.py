"""Timing zoo through its command line, on one core."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def keep_to_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def zoo(*arguments):
    command = [sys.executable, "-m", "zoo", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def records_of(matchup_file, engine):
    """Runs a matchup file, given as a mapping, and returns its exported records."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps(matchup_file))
        zoo("run", file, "--out", folder, "--workers", 1, "--engine", engine)
        return json.loads(zoo("export", folder))


def speed_of(record):
    return record["steps"] / record["train_seconds"]
