"""Results folders made up from scores, without training."""

import itertools

import numpy as np
import pytest

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Point, Result, pack_map
from zoo.report.board import board, open_results
from zoo.store.database import open_store

SETTINGS = {
    **{"env": "E-v0", "budget": 9, "unit": "steps", "max_episode_steps": 9, "baseline": "base"},
    **{"limit_imposed": False, "metric": "final", "score": "return", "goal": "max"},
}
GRID = {"cells": ["S.G"], "moves": [[0, -1], [0, 1]], "live": [0, 1]}


def result(score, gauge):
    if score is None:
        return Result(status="failed", error="boom", log="logs/boom.log")
    final, auc = score if isinstance(score, tuple) else (score, score)
    return Result(
        steps=9,
        final=final,
        auc=auc,
        online=-final,
        final_cut=0.25,
        curve=[
            Point(3, 1, 0.1, 0.0, None),
            Point(6, 4, 0.2, auc, 1.0),
            Point(9, 5, 3.0, final, 2.0),
        ],
        gauges={gauge: [None, 0.5, 0.25]},
        policy_map=pack_map(np.array([[0.5, 0.5], [0, 1], [0, 0]]), np.array([final, 1.0, 0.0])),
    )


@pytest.fixture
def folder(tmp_path):
    """Writes a folder from {matchup: {agent: scores by seed}}, and returns its path.

    A score is a number, a pair of final and auc, None for a failure or ... for a missing run.
    `traits` changes entries, by label; `scale` is blind play's score and the optimum; and
    other keywords change the matchups.
    """
    numbers = itertools.count()

    def write(matchups, traits=None, scale=(0.0, 100.0), gauge="loss", **settings):
        path, records = tmp_path / "ABCDEFGH"[next(numbers)], []
        with open_store(path, create=True) as store:
            for name, scores in matchups.items():
                seeds = settings.get("seeds") or list(range(max(map(len, scores.values()))))
                agents = []
                for label, values in scores.items():
                    fields = {"agent": "x", "params": {"alpha": label}, "versions": {"numpy": "2"}}
                    fields |= {"reference": label == "planner", "key": f"{name}/{label}"}
                    agents.append(Entry(label, **fields | (traits or {}).get(label, {})))
                    store.add(
                        (agents[-1].key, seed, result(value, gauge), None)
                        for seed, value in zip(seeds, values, strict=False)
                        if value is not ...
                    )
                if scale:
                    survey = {"random": scale[0] - 1, "constants": [scale[0]], "grid": GRID}
                    store.add([(name, 0, Result(survey=survey, optimum=scale[1]), None)])
                fields = {**SETTINGS, "survey": name, **settings, "seeds": seeds}
                records.append(Matchup(name=name, entries=agents, **fields))
            store.set_matchups(records)
        return path

    return write


@pytest.fixture
def read():
    def read_folders(*folders):
        with open_results(folders) as source:
            return board(source)

    return read_folders


@pytest.fixture
def made(folder, read):
    return lambda *arguments, **options: read(folder(*arguments, **options))
