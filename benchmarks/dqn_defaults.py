"""Chooses the defaults of `sb3-dqn` and of `dqn`'s textbook preset, and checks those of `sb3-dqn`.

python benchmarks/dqn_defaults.py fit {finite,continuous,long}
python benchmarks/dqn_defaults.py textbook {finite,continuous}
python benchmarks/dqn_defaults.py check [SEEDS]

In searches, `dqn` with `preset: sb3` stands in for `sb3-dqn`: it is the same algorithm, and much
faster. Runs are kept in benchmarks/results, so a command resumes.
"""

import json
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path

import dqn_tasks
import gymnasium
import numpy as np
import optuna
import yaml
from scipy.stats import gmean

import zoo
import zoo_envs  # noqa: F401  (it registers its environments)
from zoo.parts.nn.dqn_defaults import BudgetSettings
from zoo.parts.search_spaces import DEEP_Q
from zoo_sb3.dqn_defaults import CONTINUOUS, FINITE, fitted_defaults

RESULTS = Path(__file__).parent / "results"
ROUNDS, ROUND, FINALISTS, FINAL_SEEDS = 4, 8, 4, 4
FIRST_SEED = 2_000_000
STAND_IN = {"use": "dqn", "preset": "sb3", "learning_rate_decay": 1}
AGENTS = {"sb3-dqn": STAND_IN, "textbook": {"use": "dqn", "preset": "textbook"}}
TASKS = {"finite": dqn_tasks.FINITE, "continuous": dqn_tasks.CONTINUOUS, "long": dqn_tasks.LONG}


def draw(trial, kind):
    gammas = (0.9, 0.95, 0.98) if kind == "finite" else (0.97, 0.98, 0.99)
    return BudgetSettings(
        learning_rate=float(f"{trial.suggest_float('rate', 5e-4, 1e-2, log=True):.2g}"),
        gamma=trial.suggest_categorical("gamma", gammas),
        target_syncs=trial.suggest_int("syncs", 30, 600, log=True),
        exploration_fraction=round(trial.suggest_float("fraction", 0.1, 0.9, step=0.1), 1),
        exploration_final_eps=round(trial.suggest_float("eps", 0.02, 0.3, log=True), 2),
        # Set by SB3's wall time, which goes by the number of updates more than by their size.
        batch_size=128,
        width=64 if kind == "finite" else 128,
        updates=5_000,
    )


def run(name, matchups, seeds):
    file = {"seeds": list(seeds), "matchups": matchups}
    return zoo.run(file, out=RESULTS / name, workers=1, quiet=True).board


def normalised(table, label):
    return table.scale.normalise(table.runs[label].numbers["final"])


def compare(agent, kind, candidates, seeds):
    """Each candidate's mean score on each task. Clipped, so that no one run outweighs a task."""
    matchups = {}
    for name, task in TASKS[kind].items():
        values = (each.for_budget(task["steps"]) for each in candidates)
        entries = [{f"#{i}": AGENTS[agent] | each} for i, each in enumerate(values)]
        matchups[name] = task | {"evaluations": 1, "agents": entries}
    board = run(f"fit-{agent}-{kind}", matchups, seeds)
    scores = [
        [normalised(table, f"#{i}").clip(0, 1).mean() for table in board]
        for i in range(len(candidates))
    ]
    print("mean", *matchups)
    for candidate, row in zip(candidates, scores, strict=True):
        print(f"{np.mean(row):.3f}", *(f"{x:.2f}" for x in row), candidate, flush=True)
    return np.mean(scores, axis=1)


def centre(candidates):
    """Their geometric mean, which owes less to luck than the best of them does."""
    first, means = astuple(candidates[0]), gmean([astuple(each) for each in candidates])
    pairs = zip(first, means, strict=True)
    return BudgetSettings(
        *(round(x) if type(like) is int else float(f"{x:.2g}") for like, x in pairs)
    )


def fit(kind):
    """TPE, with a new seed each round. The best few, and their centre, then meet on more seeds."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), direction="maximize")
    merits = {}
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        trials = [study.ask() for _ in range(ROUND)]
        candidates = [draw(trial, kind) for trial in trials]
        scores = compare("sb3-dqn", kind, candidates, [seed])
        for trial, candidate, score in zip(trials, candidates, scores, strict=True):
            study.tell(trial, score)
            merits[candidate] = score
    ranked = sorted(merits, key=merits.get, reverse=True)
    finalists = [*ranked[:FINALISTS], centre(ranked[: 2 * FINALISTS])]
    seeds = range(FIRST_SEED + ROUNDS, FIRST_SEED + ROUNDS + FINAL_SEEDS)
    print("Chosen:", finalists[compare("sb3-dqn", kind, finalists, seeds).argmax()])


def textbook(kind):
    """A small grid around `sb3-dqn`'s settings, as the preset's learning rate does not decay."""
    start, updates = (FINITE, 10_000) if kind == "finite" else (CONTINUOUS, 25_000)
    start = replace(start, batch_size=64, width=64, updates=updates)
    starts = [start, replace(start, gamma=0.95, target_syncs=200)] if kind == "finite" else [start]
    candidates = [replace(s, learning_rate=rate) for s in starts for rate in (5e-4, 1e-3, 2e-3)]
    seeds = [FIRST_SEED, FIRST_SEED + 1]
    print("Chosen:", candidates[compare("textbook", kind, candidates, seeds).argmax()])


def defaults_on(task):
    with gymnasium.make(task["env"], **task.get("env_kwargs", {})) as env:
        problem = zoo.Task(env.observation_space, env.action_space, task["steps"], None, 1000)
    return fitted_defaults(problem, cnn=False)


def tune():
    """What `zoo tune` finds for each held-out task, starting from the defaults."""
    matchups = {}
    for name, task in dqn_tasks.HELD_OUT.items():
        entry = STAND_IN | defaults_on(task) | {"tune": DEEP_Q}
        matchups[name] = task | {"evaluations": 4, "eval_episodes": 2, "agents": [{"dqn": entry}]}
    RESULTS.mkdir(exist_ok=True)
    (file := RESULTS / "held-out.yaml").write_text(json.dumps({"matchups": matchups}))
    options = ["--trials", "24", "--seeds", "2", "--workers", "1"]
    subprocess.run([sys.executable, "-m", "zoo", "tune", file, *options], check=True)
    tuned = yaml.safe_load(file.with_suffix(".tuned.yaml").read_text())["matchups"]
    entries = {name: matchup["agents"][0]["dqn"] for name, matchup in tuned.items()}
    return {name: {key: entry[key] for key in DEEP_Q} for name, entry in entries.items()}


def check(seeds="4"):
    """The real `sb3-dqn` with its defaults and tuned, on seeds that no search has used."""
    matchups = {}
    for name, found in tune().items():
        task = dqn_tasks.HELD_OUT[name]
        default = {"use": "sb3-dqn"}
        agents = [{"default": default}, {"tuned": default | found}]
        matchups[name] = task | {"evaluations": 1, "agents": agents}
    board = run("held-out", matchups, range(int(seeds)))
    scores = np.array(
        [[normalised(table, each) for each in ("default", "tuned")] for table in board]
    )
    means = scores.mean(axis=2)
    print("task, default, tuned, their ratio, and each seed's scores")
    for name, (default, tuned), each in zip(matchups, means, scores, strict=True):
        print(f"{name} {default:.2f} {tuned:.2f} {default / tuned:.0%}", each.round(2).tolist())
    default, tuned = means.mean(axis=0)
    print(f"mean {default:.2f} {tuned:.2f} {default / tuned:.0%}")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"fit": fit, "textbook": textbook, "check": check}[command](*arguments)
