"""The time, memory and page size of a large board, from made-up runs.

    python benchmarks/large_board.py [MATCHUPS AGENTS SEEDS]

Every run has 20 points, four gauges and a map of 4 × 12 cells, and every agent 20 parameters.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Point, Result, pack_map
from zoo.store.database import open_store

POINTS, CELLS, BUDGET = 20, 48, 20_000
GRID = {
    "cells": ["." * 12] * 3 + ["S" + "P" * 10 + "G"],
    "moves": [[-1, 0], [0, 1], [1, 0], [0, -1]],
    "live": list(range(37)),
}
WRITE = """
import pathlib, sys
from zoo.report.export import write_board
from zoo.store.database import open_store
with open_store(folder := pathlib.Path(sys.argv[1])) as store:
    write_board(folder, store)
"""


def made_up(rng, skill):
    share = np.arange(1, POINTS + 1) / POINTS
    scores, online = (skill * share**0.3 + rng.normal(0, 0.1, (2, POINTS))).tolist()
    steps = (share * BUDGET).astype(int)
    seconds = (share * rng.uniform(1, 2)).tolist()
    return Result(
        steps=BUDGET,
        final=scores[-1],
        auc=float(np.mean(scores)),
        online=float(np.mean(online)),
        train_seconds=seconds[-1],
        curve=list(map(Point, steps.tolist(), (steps // 30).tolist(), seconds, scores, online)),
        gauges={
            name: rng.random(POINTS).round(9).tolist()
            for name in ("loss", "td_error", "epsilon", "mean_q")
        },
        policy_map=pack_map(rng.dirichlet([0.3] * 4, CELLS), rng.random(CELLS)),
    )


def fill(store, matchups, agents, seeds):
    rng, records = np.random.default_rng(0), []
    params = {f"parameter_{i}": rng.random() for i in range(20)}
    versions = {f"library-{i}": "1.2.3" for i in range(15)}
    survey = Result(optimum=1.3, survey={"random": 0.0, "constants": [-1.0], "grid": GRID})
    for name in (f"matchup-{i}" for i in range(matchups)):
        entries = [
            Entry(f"agent-{i}", "made-up", params, versions, False, f"{name}/{i}")
            for i in range(agents)
        ]
        for i, each in enumerate(entries):
            skill = i / agents + rng.normal(0, 0.1)
            for start in range(0, seeds, 1000):
                batch = range(start, min(start + 1000, seeds))
                store.add((each.key, seed, made_up(rng, skill), None) for seed in batch)
        store.add([(name, 0, survey, None)])
        settings = ("MadeUp-v0", BUDGET, "steps", 200, False, "final", "return", "max", "agent-0")
        records.append(Matchup(name, *settings, list(range(seeds)), entries, survey=name))
    store.set_matchups(records)


def main(matchups=30, agents=20, seeds=100):
    with tempfile.TemporaryDirectory() as name:
        with open_store(Path(name), create=True) as store:
            fill(store, matchups, agents, seeds)
        subprocess.run([sys.executable, "-c", WRITE, name], check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"{matchups} matchups × {agents} agents × {seeds} seeds: "
            f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {peak / 1e6:.0f} MB of memory, "
            f"a page of {Path(name, 'leaderboard.html').stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
