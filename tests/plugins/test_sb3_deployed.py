"""The policy that zoo scores acts as SB3's own does."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from stable_baselines3.common.monitor import Monitor

import zoo
from benchmarks.sb3_differential import SPACES, Noise
from zoo.interface.agent import has_exact_probabilities, overrides
from zoo.registry.defaults import resolve
from zoo.seeding.streams import Stream, derive
from zoo_sb3 import SB3


@pytest.fixture
def make(task, rng):
    def make_agent(observations, actions, algorithm="A2C", **given):
        seen, taken = copy.deepcopy((SPACES[observations], SPACES[actions]))
        problem = replace(task(seen, steps=5000), action_space=taken)
        agent = SB3(problem, rng, **resolve(SB3, problem, {"algorithm": algorithm, **given}))
        for name, array in agent.arrays().items():  # as if trained
            array += rng.normal(0, 0.2, array.shape) ** (2 if name.endswith("var") else 1)
        return agent

    return make_agent


@pytest.mark.parametrize(
    ("observations", "actions", "given"),
    [
        ("MultiDiscrete", "MultiDiscrete", {}),
        ("MultiBinary", "MultiBinary", {}),
        ("Dict", "Discrete", {}),
        ("Dict", "Discrete", {"algorithm": "DQN"}),
        ("Discrete", "vector", {}),
        ("float64 matrix", "float64 matrix", {"normalize": True}),
        ("vector", "Discrete", {"frame_stack": 3, "normalize": True}),
        ("small image", "Discrete", {"frame_stack": 2}),
        ("goals", "vector", {"algorithm": "SAC", "frame_stack": 2, "normalize": True}),
        ("vector", "vector", {"use_sde": True, "policy_kwargs": "dict(squash_output=True)"}),
        ("vector", "Discrete", {"policy_kwargs": "dict(activation_fn=nn.GELU)"}),
        ("vector", "Discrete", {"algorithm": "ARS", "n_envs": 4}),
    ],
    ids=str,
)
def test_its_mode_is_what_sb3_predicts_in_its_own_vec_env(make, rng, observations, actions, given):
    agent = make(observations, actions, **given)
    agent.use_mode, model, seen = True, agent.model, []

    class Watched(Noise):
        def observe(self):
            seen.append(super().observe())
            return seen[-1]

    model.env.unwrapped.envs = [Monitor(Watched(observations, actions))]
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = False
    processed, done = model.env.reset(), True
    for _ in range(20):
        if done:
            agent.reset_memory()
        expected = model.predict(processed, deterministic=True)[0]
        np.testing.assert_allclose(agent.decide(seen[-1], rng), expected[0], atol=1e-5)
        processed, _, (done,), _ = model.env.step(expected)


@pytest.mark.parametrize("actions", ["MultiDiscrete", "MultiBinary"])
def test_each_part_of_an_action_is_drawn_from_sb3s_distribution(make, rng, actions):
    agent = make("Discrete", actions)
    ours = np.array([agent.decide(1, rng) for _ in range(1500)])
    theirs = agent.model.predict(np.ones(20_000, int))[0]
    assert ours[0] in SPACES[actions]
    for value in range(4):
        shares = [(each == value).mean(axis=0) for each in (ours, theirs)]
        np.testing.assert_allclose(*shares, atol=0.05)  # four standard errors


@pytest.mark.parametrize(
    ("actions", "given", "has_mode", "stated", "has_memory"),
    [
        ("Discrete", {}, True, True, False),
        ("Discrete", {"algorithm": "QRDQN"}, False, True, False),
        ("Discrete", {"frame_stack": 2}, True, False, True),
        ("Discrete", {"algorithm": "RecurrentPPO"}, True, False, True),
        ("MultiBinary", {}, True, False, False),
        ("vector", {"algorithm": "SAC"}, True, False, False),
        ("vector", {"algorithm": "DDPG"}, False, False, False),
    ],
    ids=str,
)
def test_it_tells_the_host_how_it_can_be_scored(make, actions, given, has_mode, stated, has_memory):
    agent = make("vector", actions, **given)
    told = (
        agent.has_mode,
        has_exact_probabilities(type(agent)),
        overrides(type(agent), "reset_memory"),
    )
    assert told == (has_mode, stated, has_memory)


@pytest.mark.parametrize(
    ("given", "draws"),
    [
        ({"n_steps": 100, "sde_sample_freq": 4}, [0, 4, 8]),
        ({"n_steps": 5}, [0, 5]),
        ({"n_steps": 5, "sde_sample_freq": 3}, [0, 3, 5, 8]),
        ({"algorithm": "SAC"}, list(range(10))),
        ({"algorithm": "SAC", "train_freq": [1, "episode"]}, [0]),
    ],
    ids=str,
)
def test_gsde_draws_its_noise_when_sb3_would_and_leaves_trainings_alone(make, rng, given, draws):
    network = "dict(net_arch=[4], activation_fn=nn.Tanh, log_std_init=-3)"  # to clip no action
    agent = make("vector", "vector", use_sde=True, policy_kwargs=network, **given)
    observation, state = np.ones(3, np.float32), torch.get_rng_state()
    in_training, actions = agent.model.predict(observation)[0], [None]
    for _ in range(2):
        agent.reset_memory()
        actions = [actions[-1], *(agent.decide(observation, rng).tolist() for _ in range(10))]
        assert [step for step in range(10) if actions[step + 1] != actions[step]] == draws
    np.testing.assert_array_equal(agent.model.predict(observation)[0], in_training)
    assert torch.equal(state, torch.get_rng_state())


def test_a_stored_policy_plays_with_its_statistics_and_frames(tmp_path):
    agent = {"sb3-a2c": {"n_envs": 2, "normalize": True, "frame_stack": 2, "deterministic": True}}
    matchup = {"env": "Pendulum-v1", "max_episode_steps": 5, "steps": 40, "evaluations": 1}
    file = {"seeds": 1, "matchups": {"m": {**matchup, "final_episodes": 1, "agents": [agent]}}}
    results = zoo.run(file, out=tmp_path, workers=1, quiet=True)
    episode = results.policy("m", "sb3-a2c").episode(derive(0, Stream.EVALUATION))
    assert sum(reward for *_, reward in episode) == pytest.approx(results.runs.final.item())
