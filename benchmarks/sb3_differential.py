"""Trains SB3 on its own and in zoo, with the same settings and seeds, and compares the weights.

python benchmarks/sb3_differential.py
"""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from zoo.engine.run import run
from zoo.engine.stand_ins.selection import StandInCache
from zoo.environments.task import EnvSpaces, task_for
from zoo.records.spec import Budget, EnvSpec, RunSpec
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Registry
from zoo.seeding.streams import Stream, derive

SEED = 0

torch.set_num_threads(1)  # as in a run: the order of a sum depends on it


def seeds_of(seed, n_envs):
    """SB3's seed in a run of zoo, and that of each environment's first reset."""
    own = int(np.random.default_rng(derive(seed, Stream.AGENT)).integers(2**32))
    return own, [derive(seed, Stream.TRAINING, i) for i in range(n_envs)]


def train_alone(model, steps):
    model.env.unwrapped._seeds = seeds_of(SEED, model.n_envs)[1]
    model.set_logger(Logger(None, []))
    return model.learn(steps)


def train_in_zoo(agent, env, steps):
    """The model of a new agent that is given what a run stored. The run also scores on the way."""
    given = {name: value for name, value in agent.items() if name != "use"}
    brief = {"evaluations": 2, "eval_episodes": 1, "final_episodes": 1, "uses_torch": True}
    spec, registry = RunSpec(agent["use"], given, env, env, Budget(steps), **brief), Registry()
    with contextlib.closing(StandInCache(registry)) as cache:
        _, arrays = run(cache, spec, SEED, "python")
    cls = registry.agent(spec.agent).cls
    task, *_ = task_for(cls, EnvSpaces.of(gymnasium.make(env.id, **env.kwargs)), spec, None)
    restored = cls(task, np.random.default_rng(), **resolve(cls, task, given))
    restored.restore(arrays)
    return restored.model


def largest_difference(stored, alone):
    """Over all weights and normalisation statistics, between two models."""

    def numbers(model):
        # `sb3-dqn` does not store its target network.
        found = [each for name, each in model.policy.state_dict().items() if "q_net_t" not in name]
        normalizer = model.get_vec_normalize_env()
        running = normalizer.obs_rms if normalizer and normalizer.norm_obs else {}
        for each in running.values() if isinstance(running, dict) else [running]:
            found += [each.mean, each.var]
        return np.concatenate([np.ravel(each) for each in found])

    return float(np.abs(numbers(stored) - numbers(alone)).max())


# Plain SB3, on each kind of space.

VECTOR = spaces.Box(-1, 1, (3,))
IMAGE = spaces.Box(0, 255, (36, 36, 3), np.uint8)
SPACES = {
    "Discrete": spaces.Discrete(3),
    "vector": VECTOR,
    "float64 matrix": spaces.Box(-1, 1, (2, 2), np.float64),
    "MultiDiscrete": spaces.MultiDiscrete([3, 4, 2]),
    "MultiBinary": spaces.MultiBinary(5),
    "image": IMAGE,
    "small image": spaces.Box(0, 255, (7, 7, 3), np.uint8),
    "Dict": spaces.Dict(gear=spaces.Discrete(4), speed=VECTOR),
    "Dict with image": spaces.Dict(camera=IMAGE, speed=VECTOR),
    "goals": spaces.Dict(observation=VECTOR, achieved_goal=VECTOR, desired_goal=VECTOR),
}


class Noise(gymnasium.Env):
    """Random observations and endings, and a reward that depends on every part of the action."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = (
            copy.deepcopy(SPACES[name]) for name in (observations, actions)
        )

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        reward = float(np.sin(np.ravel(action).astype(float) + self.time).sum())
        return self.observe(), reward, bool(self.np_random.random() < 0.1), self.time == 8, {}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.linalg.norm(achieved_goal - desired_goal, axis=-1)


class MaskedNoise(Noise):
    def action_masks(self):
        sizes = {spaces.Discrete: [3], spaces.MultiDiscrete: [3, 4, 2], spaces.MultiBinary: [2] * 5}
        parts = enumerate(sizes[type(self.action_space)])
        return np.concatenate([np.arange(n) != (self.time + i) % 3 for i, n in parts])

    def step(self, action):
        if isinstance(self.action_space, spaces.Discrete):
            assert self.action_masks()[action]
        return super().step(action)


class SmallCnn(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 2 * 6 * 6)
        self.convolution = torch.nn.Conv2d(space.shape[0], 2, 2)

    def forward(self, images):
        return self.convolution(images).flatten(1)


@dataclass
class Case:
    observations: str
    actions: str
    agent: dict  # as a matchup file has it
    model: Callable  # the same in Python, of a VecEnv and a seed
    env: type = Noise
    steps: int = 48

    def difference(self):
        options = {"observations": self.observations, "actions": self.actions}
        spec = EnvSpec("differential/Noise-v0", options, 1000, masked=self.env is MaskedNoise)
        gymnasium.register(spec.id, self.env, disable_env_checker=True)
        try:
            stored = train_in_zoo(self.agent, spec, self.steps)
        finally:
            del gymnasium.registry[spec.id]
        n_envs = self.agent.get("n_envs", 1)
        env = make_vec_env(lambda: self.env(**options), n_envs)
        alone = train_alone(self.model(env, seed=seeds_of(SEED, n_envs)[0]), self.steps)
        return largest_difference(stored, alone)


def plain(observations, actions, use, algorithm, policy="MlpPolicy", env=Noise, **settings):
    """A case whose settings are written alike in YAML and in Python. zoo finds the policy."""
    agent = {"use": use, "preset": "sb3"} if use != "sb3" else {"algorithm": algorithm.__name__}
    return Case(
        observations,
        actions,
        {"use": use, **agent, **settings},
        lambda env, seed: algorithm(policy, env, seed=seed, **settings),
        env,
    )


ROLLOUTS = {"n_steps": 16, "batch_size": 8, "n_epochs": 2}
REPLAY = {"learning_starts": 36, "batch_size": 8}


def small():
    """New each time, because SB3 edits its `policy_kwargs`."""
    return {**REPLAY, "policy_kwargs": {"net_arch": [8]}}


CASES = {
    "PPO, MultiDiscrete": plain("MultiDiscrete", "MultiDiscrete", "sb3-ppo", PPO, **ROLLOUTS),
    "A2C, MultiBinary": plain("MultiBinary", "MultiBinary", "sb3-a2c", A2C, n_steps=4),
    "PPO, Dict with an image": plain(
        "Dict with image", "Discrete", "sb3", PPO, "MultiInputPolicy", **ROLLOUTS
    ),
    "DQN, Dict": plain("Dict", "Discrete", "sb3-dqn", DQN, "MultiInputPolicy", **REPLAY),
    "DQN, image": plain("image", "Discrete", "sb3-dqn", DQN, "CnnPolicy", **REPLAY),
    "QRDQN, small image, MLP": plain("small image", "Discrete", "sb3", QRDQN, **small()),
    "SAC, float64 matrices": plain("float64 matrix", "float64 matrix", "sb3", SAC, **small()),
    "SAC, gSDE": plain("vector", "vector", "sb3", SAC, use_sde=True, train_freq=8, **small()),
    "RecurrentPPO, MultiDiscrete": plain(
        "vector", "MultiDiscrete", "sb3", RecurrentPPO, "MlpLstmPolicy", **ROLLOUTS
    ),
    **{
        f"MaskablePPO, masked {actions}": plain(
            "vector", actions, "sb3", MaskablePPO, env=MaskedNoise, **ROLLOUTS
        )
        for actions in ("Discrete", "MultiDiscrete", "MultiBinary")
    },
    "PPO, small image, own CNN": Case(
        "small image",
        "Discrete",
        {"use": "sb3-ppo", "policy": "CnnPolicy", **ROLLOUTS}
        | {"policy_kwargs": {"features_extractor_class": f"{__name__}.SmallCnn"}},
        lambda env, seed: PPO(
            "CnnPolicy",
            env,
            seed=seed,
            policy_kwargs={"features_extractor_class": SmallCnn},
            **ROLLOUTS,
        ),
    ),
    "SAC, goals, hindsight, normalize": Case(
        "goals",
        "vector",
        {"use": "sb3", "algorithm": "SAC", "normalize": True, **small()}
        | {"replay_buffer_class": "HerReplayBuffer"}
        | {"replay_buffer_kwargs": "dict(goal_selection_strategy='future', n_sampled_goal=2)"},
        lambda env, seed: SAC(
            "MultiInputPolicy",
            VecNormalize(env),
            seed=seed,
            replay_buffer_class=HerReplayBuffer,
            replay_buffer_kwargs={"n_sampled_goal": 2},
            **small(),
        ),
    ),
    "TD3, 2 environments, noise": Case(
        "vector",
        "vector",
        {"use": "sb3", "algorithm": "TD3", "n_envs": 2, **small()}
        | {"noise_type": "ornstein-uhlenbeck", "noise_std": 0.2},
        lambda env, seed: TD3(
            "MlpPolicy",
            env,
            seed=seed,
            action_noise=OrnsteinUhlenbeckActionNoise(np.zeros(3), np.full(3, 0.2)),
            **small(),
        ),
    ),
    "PPO, 3 environments, normalize, frame_stack, lin_, gSDE": Case(
        "vector",
        "vector",
        {"use": "sb3-ppo", "policy": "MlpPolicy", "n_envs": 3, "normalize": True, **ROLLOUTS}
        | {"frame_stack": 2, "gamma": 0.9, "learning_rate": "lin_0.01", "clip_range": "lin_0.3"}
        | {"use_sde": True, "sde_sample_freq": 5}
        | {"policy_kwargs": "dict(net_arch=dict(pi=[8], vf=[4]), activation_fn=nn.ReLU)"},
        lambda env, seed: PPO(
            "MlpPolicy",
            VecFrameStack(VecNormalize(env, gamma=0.9), 2),
            seed=seed,
            gamma=0.9,
            learning_rate=lambda remaining: 0.01 * remaining,
            clip_range=lambda remaining: 0.3 * remaining,
            use_sde=True,
            sde_sample_freq=5,
            policy_kwargs={"net_arch": {"pi": [8], "vf": [4]}, "activation_fn": torch.nn.ReLU},
            **ROLLOUTS,
        ),
        steps=144,
    ),
}


def print_table(rows):
    print("| case | steps | largest difference |\n| :-- | --: | --: |")
    for name, steps, difference in rows:
        print(f"| {name} | {steps:,} | {difference:.2g} |", flush=True)


if __name__ == "__main__":
    print_table((name, case.steps, case.difference()) for name, case in CASES.items())
