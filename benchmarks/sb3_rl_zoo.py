"""Compares zoo with RL Baselines3 Zoo, whose package rl_zoo3 must be installed.

python benchmarks/sb3_rl_zoo.py

It trains the classic-control entries there and here, and compares the weights. It then checks that
every block of that project is either taken, or refused with a pointer.
"""

import argparse
import collections
import contextlib
import importlib.resources
import io
import tempfile
import warnings

import gymnasium
import numpy as np
import yaml
from gymnasium import spaces
from rl_zoo3.exp_manager import ExperimentManager
from sb3_differential import (
    IMAGE,
    SEED,
    SPACES,
    largest_difference,
    print_table,
    seeds_of,
    train_alone,
    train_in_zoo,
)

from zoo import Task, Unsuitable
from zoo.interface.parameters import parameters_of
from zoo.records.spec import EnvSpec
from zoo.registry.defaults import resolve
from zoo_sb3 import zoo_agents
from zoo_sb3.unknown_keys import ADVICE_BY_KEY

CLASSIC = ("CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1", "MountainCarContinuous-v0")
AGENTS = zoo_agents()


def blocks_of(algorithm):
    file = importlib.resources.files("rl_zoo3") / "hyperparams" / f"{algorithm}.yml"
    return yaml.safe_load(file.read_text())


def short_budget(algorithm, block):
    """A few whole rounds of updates: SB3 would go past the budget to finish the last."""
    if algorithm in ("ppo", "a2c"):
        rollout = block.get("n_steps", 5) * block.get("n_envs", 1)
        return rollout * max(2, 512 // rollout)
    period = block.get("train_freq", 1)
    return (block.get("learning_starts", 100) // period + max(2, 40 // period)) * period


def train_in_rl_zoo(algorithm, env, n_envs, steps, folder):
    seed = seeds_of(SEED, n_envs)[0]
    options = {"n_timesteps": steps, "eval_freq": -1, "seed": seed, "verbose": 0, "device": "cpu"}
    with contextlib.redirect_stdout(io.StringIO()):
        manager = ExperimentManager(argparse.Namespace(), algorithm, env, folder, **options)
        return train_alone(manager.setup_experiment()[0], steps)


def compare_entries(folder):
    for algorithm in ("ppo", "a2c", "dqn", "sac", "td3"):
        blocks = {env: block for env, block in blocks_of(algorithm).items() if env in CLASSIC}
        named = f"sb3-{algorithm}"
        use = {"use": named} if named in AGENTS else {"use": "sb3", "algorithm": algorithm}
        for env, block in blocks.items():
            agent = use | {name: value for name, value in block.items() if name != "n_timesteps"}
            steps = short_budget(algorithm, block)
            stored = train_in_zoo(
                agent, EnvSpec(env, {}, gymnasium.spec(env).max_episode_steps), steps
            )
            alone = train_in_rl_zoo(algorithm, env, block.get("n_envs", 1), steps, folder)
            yield f"{algorithm.upper()}, {env}", steps, largest_difference(stored, alone)


def task_for(algorithm, block):
    """Spaces of the kind that a block is meant for."""
    kinds = {"Cnn": IMAGE, "Mul": SPACES["goals"]}
    observations = kinds.get(block["policy"][:3], SPACES["vector"])
    actions = spaces.Discrete(3) if "dqn" in algorithm else spaces.Box(-1, 1, (2,), np.float32)
    return Task(observations, actions, min(int(block["n_timesteps"]), 110_000), None, 1000)


def check_blocks():
    """Prints each block that is refused even when the keys that are pointed elsewhere are gone."""
    checked, pointed = 0, collections.Counter()
    for file in (importlib.resources.files("rl_zoo3") / "hyperparams").iterdir():
        algorithm = file.name.removesuffix(".yml")
        for env, block in blocks_of(algorithm).items():
            hinted = {name for name in block if name in ADVICE_BY_KEY}
            given = {name: value for name, value in block.items() if name not in hinted}
            task, name = task_for(algorithm, block), block.get("model_class", algorithm)
            try:
                resolve(AGENTS["sb3"], task, {"algorithm": name, **given})
            except Unsuitable as refusal:
                print(f"{algorithm}, {env}: {refusal}")
                continue
            if cls := AGENTS.get(f"sb3-{algorithm}"):
                assert given.keys() <= parameters_of(cls).keys()
                assert resolve(cls, task, given)["preset"] == "sb3"
            checked += 1
            pointed.update(hinted)
    print(f"{checked} blocks are taken. Keys that are pointed elsewhere: {dict(pointed)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        print_table(compare_entries(temporary))
    check_blocks()
