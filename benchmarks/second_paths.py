"""Measures what each code path that exists only for speed gains, by turning it off.

python benchmarks/second_paths.py [PATH ...]

A figure is the ratio of a whole run's processor time, training and scoring, without and with it.
"""

import contextlib
import os
import sys
import time
from statistics import median
from unittest import mock

os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker, and before PyTorch is imported

from engine_rows import EXAMPLES, OWN_NETWORK, PLAIN, gridworld
from measuring import alternate, ratio

from zoo.engine.run import run, with_plugins
from zoo.engine.stand_ins.selection import StandInCache
from zoo.planning.plan import load_plan
from zoo.registry.plugins import Registry

REPEATS = 3
CARTPOLE, TAXI, CHAIN = ({"env": name} for name in ("CartPole-v1", "Taxi-v4", "Chain-v0"))
# By path: what to replace to turn it off, with what, and the runs to time.
PATHS = {
    "exact scores on grids": (
        "zoo.engine.evaluation.exact.bands_of",
        lambda model: None,
        [("q-learning", 5_000_000, gridworld(200)), ("reinforce", 200_000, gridworld(30))],
    ),
    "parallel episodes": (
        "zoo.engine.evaluation.scoring_envs.ScoringEnvs.parallel_episodes",
        lambda self, agent: None,
        [(OWN_NETWORK, 10_000, CARTPOLE), ("sb3-ppo", 8_000, CARTPOLE)],
    ),
    "batched policy table": (
        "zoo.engine.evaluation.policy_table.has_batched",
        lambda agent, method: False,
        [(OWN_NETWORK, 6_000, TAXI)],
    ),
    "SB3's MLP in NumPy": (
        "zoo_sb3.deployed_policy.numpy_mlp",
        lambda policy: None,
        [("sb3-ppo", 8_000, {"env": "LunarLander-v3"}), ("sb3-ppo", 8_000, CARTPOLE)],
    ),
    "direct calls": (
        "zoo.engine.run_envs.DirectCalls",
        lambda agent: agent,
        [("q-learning", 200_000, CHAIN), ("dqn", 30_000, {"env": "LunarLander-v3"})],
    ),
    "unwrapped steps": (
        "zoo.engine.run_envs.RunEnvs.unwrapped_env",
        lambda self, instance, counter, seed: None,
        [("q-learning", 200_000, CHAIN), ("plain-q", 200_000, CHAIN)],
    ),
}


def timer(agent, steps, problem, patch):
    matchup = {**problem, "agents": [agent], "steps": steps}
    plan = load_plan({"plugins": [PLAIN], "matchups": {"m": matchup}})
    spec = plan.specs[plan.matchups[0].entries[0].key]

    def seconds(seed):
        with patch, plan.local.importable():
            cache = StandInCache(with_plugins(Registry(), plan.local, spec, seed))
            cache.of(spec.env)  # which a worker's runs share
            began = time.process_time()
            run(cache, spec, seed)
            return time.process_time() - began

    seconds(0)  # which compiles
    return seconds


def main(paths):
    sys.path.append(EXAMPLES)
    print("| path | run | seconds with it | without it |\n| :-- | :-- | --: | --: |")
    for path in paths:
        target, replacement, runs = PATHS[path]
        for agent, steps, problem in runs:
            patches = contextlib.nullcontext(), mock.patch(target, replacement)
            on, off = alternate(REPEATS, *(timer(agent, steps, problem, p) for p in patches))
            name = agent if isinstance(agent, str) else "dqn on a PyTorch module"
            side = len(problem.get("env_kwargs", {}).get("map", ()))
            env = f"{side}×{side} gridworld" if side else problem["env"]
            cells = path, f"{name}, {env}, {steps:,} steps", f"{median(on):.2f}", ratio(off, on)[1]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or PATHS)
