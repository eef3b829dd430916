"""Settings in RL Baselines3 Zoo's forms, and those that are refused."""

import ast
from dataclasses import replace

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3
import torch
from gymnasium import spaces
from hypothesis import example, given
from hypothesis import strategies as st

from zoo import Unsuitable
from zoo.interface.parameters import parameters_of
from zoo.registry.defaults import resolve
from zoo_sb3 import SB3, SB3A2C, SB3DQN, SB3PPO
from zoo_sb3.expressions import DottedPath, parse
from zoo_sb3.lookup import find_algorithm, keywords_of
from zoo_sb3.unknown_keys import hint_for

BOX = spaces.Box(-1, 1, (2,))
NAMED = [SB3DQN, SB3PPO, SB3A2C]
ALGORITHMS = [
    name
    for library in (stable_baselines3, sb3_contrib)
    for name in library.__all__
    if hasattr(getattr(library, name), "learn")
]

scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=5)
scalars |= st.floats(allow_nan=False, allow_infinity=False)
names = st.sampled_from(["pi", "vf", "eps", "net_arch"])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(names, inner, max_size=3)
    ),
    max_leaves=8,
)


def with_dict_calls(value):
    if isinstance(value, dict):
        return f"dict( {''.join(f'{key}={with_dict_calls(v)}, ' for key, v in value.items())})"
    return f"[{', '.join(map(with_dict_calls, value))}]" if type(value) is list else repr(value)


@given(values)
def test_an_expression_reads_as_python_reads_it(value):
    for text in (repr(value), f" {with_dict_calls(value)}\n"):
        assert repr(parse("it", text)) == repr(value)


TOKENS = "dict ( ) [ ] { } , : = . * ** - + 1 'a' nn ReLU print __class__ lambda for in f'{x}' \\"


@given(st.text(max_size=20) | st.lists(st.sampled_from(TOKENS.split())).map(" ".join))
@example("[" * 5000)
@example("-" * 100_000 + "1")
@example("a" + ".a" * 5000)
@example("{[1]: 2}")
@example("\0")
def test_any_text_is_read_or_refused_and_only_dict_is_ever_called(text):
    try:
        parse("it", text)
    except Unsuitable:
        return
    calls = (node for node in ast.walk(ast.parse(text.strip())) if isinstance(node, ast.Call))
    assert all(call.func.id == "dict" for call in calls)


@pytest.mark.parametrize(
    "text",
    [
        "dict(a=open('made', 'w'))",
        "dict(a=[x for x in (1,)])",
        "dict(a=nn.ReLU())",
        "dict(a=lambda: 1)",
        "dict(a=2**8)",
        "dict(**{'a': 1})",
        "{**{'a': 1}}",
        "dict(a=nn.__dict__)",
        "dict(a=1, a=2)",
    ],
)
def test_code_is_refused(text):
    with pytest.raises(Unsuitable, match="cannot read 'policy_kwargs'"):
        parse("policy_kwargs", text)


def test_a_name_is_not_a_string():
    assert [type(each) for each in parse("it", "[nn.ReLU, 'nn.ReLU']")] == [DottedPath, str]


def model_of(cls, problem, rng, **given):
    return cls(problem, rng, **resolve(cls, problem, given)).model


@pytest.mark.parametrize("cls", [SB3, *NAMED])
def test_policy_kwargs_as_text_and_as_a_mapping_are_the_same(task, rng, cls):
    text = "dict(net_arch=[5], activation_fn=nn.ELU, optimizer_class=RMSpropTFLike)"
    mapping = {"net_arch": [5], "activation_fn": "nn.ELU", "optimizer_class": "RMSpropTFLike"}
    for form in (text, mapping):
        policy = model_of(cls, task(steps=5000), rng, policy_kwargs=form).policy
        assert (policy.net_arch, policy.activation_fn) == ([5], torch.nn.ELU)
        assert type(policy.optimizer).__name__ == "RMSpropTFLike"


@pytest.mark.parametrize("cls", NAMED)
def test_a_block_with_a_policy_gets_sb3s_defaults(task, rng, cls):
    problem, block = task(BOX, steps=5000), {"policy": "MlpPolicy", "learning_rate": 0.01}
    model = model_of(cls, problem, rng, **block)
    plain = type(model)(env=model.env, **block)
    for name in keywords_of(type(model)).keys() - {
        "policy",
        "policy_kwargs",
        "buffer_size",
        "seed",
    }:
        ours, theirs = getattr(model, name, None), getattr(plain, name, None)
        assert ours == theirs or repr(ours) == repr(theirs), name  # a schedule has no `==`
    assert (model.lr_schedule(0), str(model.policy)) == (0.01, str(plain.policy))
    fitted = resolve(cls, problem, {"learning_rate": 0.01})
    assert resolve(cls, problem, {**block, "preset": None}) == fitted


def test_a_linear_rate_falls_once(task, rng):
    assert model_of(SB3DQN, task(), rng, learning_rate="lin_0.01").lr_schedule(0.5) == 0.005


@pytest.mark.parametrize(
    ("given", "discount"),
    [
        ({"normalize": True}, 0.99),
        ({"normalize": "{'norm_obs': False}", "gamma": 0.9}, 0.9),
        ({"normalize": {"gamma": 0.5}}, 0.5),
    ],
)
def test_rewards_are_normalised_with_the_algorithms_discount(task, rng, given, discount):
    for cls in (SB3, SB3PPO):
        model = model_of(cls, task(BOX, steps=5000), rng, **given)
        assert model.get_vec_normalize_env().gamma == discount


@pytest.mark.parametrize("use", ["sb3", "sb3-ppo"])
def test_a_misplaced_key_gets_advice_on_where_it_belongs(problems, use):
    block = {"n_timesteps": 1e5, "env_wrapper": ["a.B"], "env_kwargs": {}, "learning_starts": 9}
    block |= {"log_std_init": -2, "normalise": True}
    matchup = {"env": "CartPole-v1", "steps": 5000, "agents": [{use: block}]}
    text = " ".join(problems({"matchups": {"m": matchup}}))
    for expected in (
        "'n_timesteps'. The budget is the matchup's 'steps'",
        "'env_wrapper'. Rename it to 'wrappers'",
        "'env_kwargs'. It belongs to the matchup",
        "'learning_starts'. It is a setting of other algorithms",
        "'log_std_init'. It is a setting of the policy",
        "'normalise'. Did you mean 'normalize'?",
    ):
        assert expected in text


@pytest.mark.parametrize("cls", NAMED)
def test_no_keyword_of_sb3_is_taken_for_a_misspelling(cls):
    declared = parameters_of(cls)
    for algorithm in ALGORITHMS:
        for name in keywords_of(find_algorithm(algorithm)).keys() - declared:
            assert hint_for(name), name
            assert algorithm != cls.algorithm or "other algorithms" not in hint_for(name)


@pytest.mark.parametrize(
    ("cls", "given", "message"),
    [
        (SB3, {}, "first update needs 2,048 steps, and the budget allows 1,000"),
        (SB3PPO, {"preset": "sb3"}, "never update"),
        (SB3PPO, {"n_steps": 256, "n_envs": 4}, "Lower 'n_steps' or 'n_envs'"),
        (SB3A2C, {"n_steps": 1000, "learning_rate": "lin_0.1"}, "has fallen to 0"),
        (SB3DQN, {"learning_starts": 1000}, "never update"),
        (SB3DQN, {"learning_starts": 600, "train_freq": 600}, "needs 1,200 steps"),
        (SB3DQN, {"gradient_steps": 0}, "never update"),
        (SB3, {"n_steps": 64, "n_epochs": 0}, "never update"),
        (SB3, {"algorithm": "QRDQN", "learning_rate": 0}, "never update"),
        (SB3DQN, {"train_freq": [1, "episode"], "n_envs": 2}, "only with one environment"),
        (SB3DQN, {"learning_rate": "lin_0.1", "learning_rate_decay": 1}, "falls by itself"),
        (SB3DQN, {"replay_buffer_class": "HerReplayBuffer"}, "'achieved_goal'"),
        (SB3, {"learning_rate": "lin_fast"}, "as in lin_0.001"),
        (SB3, {"algorithm": "DQN", "noise_type": "normal"}, "no parameter 'noise_type'"),
        (SB3PPO, {"use_sde": True}, "only be used with continuous actions"),
        (SB3PPO, {"normalize": {"gamma": 0.5}, "gamma": 0.9}, "the algorithm's 'gamma'"),
        (SB3PPO, {"normalize": "dict(norm_observations=True)"}, "norm_observations"),
        (SB3PPO, {"policy_kwargs": "[64]"}, "should be a mapping"),
        (SB3PPO, {"policy_kwargs": "dict(activation_fn=nn.Nope)"}, "cannot import 'nn.Nope'"),
        (SB3PPO, {"device": "gpu"}, "cpu, cuda, cuda:N or auto"),
        (SB3PPO, {"device": "cuda:99"}, "needs a GPU"),
    ],
)
def test_settings_that_cannot_work_are_refused(task, cls, given, message):
    with pytest.raises(Unsuitable, match=message):
        resolve(cls, task(BOX), given)


def test_one_simulator_cannot_be_several_environments(task):
    with pytest.raises(Unsuitable, match="Remove 'n_envs'"):
        resolve(SB3A2C, replace(task(), shares_simulator=True), {"n_envs": 2})


@given(st.sampled_from(NAMED), st.integers(4, 10**6), st.integers(1, 16), st.booleans())
def test_fitted_defaults_always_update(task, cls, rounds, n_envs, in_episodes):
    steps = rounds * n_envs
    problem = task(steps=steps * 100 if in_episodes else steps)
    problem = replace(problem, episodes=steps if in_episodes else None)
    params = resolve(cls, problem, {"n_envs": n_envs})
    del params["policy"]  # with which checking would build a model
    assert resolve(cls, task(steps=steps), params)  # as if each episode ended at its first step


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_has_a_search_space_whose_ends_it_takes(task, algorithm):
    problem = task(BOX, steps=5000)
    if algorithm not in ("DQN", "QRDQN", "MaskablePPO"):
        problem = replace(problem, action_space=BOX)
    space = SB3.search_space_for({"algorithm": algorithm})
    assert len(space) >= 3
    for end, place in (("low", 0), ("high", -1)):
        trial = {name: each[end if "low" in each else place] for name, each in space.items()}
        resolve(SB3, problem, {"algorithm": algorithm, "net_arch": [4], **trial})


def test_tuning_keeps_the_algorithm_and_the_kind_of_noise():
    for settings in ({"preset": "sb3"}, {"policy": "MlpPolicy"}):
        assert not {"n_steps", "learning_rate_decay"} & {*SB3DQN.search_space_for(settings)}
    space = SB3.search_space_for({"algorithm": "TD3", "noise_type": "ornstein-uhlenbeck"})
    assert ("noise_std" in space, "action_noise" in space) == (True, False)


@pytest.mark.parametrize(("steps", "gamma"), [(3000, 0.9), (100_000, 0.975), (10**7, 0.99)])
def test_the_discount_on_images_grows_with_the_budget(task, steps, gamma):
    images = spaces.Box(0, 255, (3, 36, 36), np.uint8)
    assert resolve(SB3DQN, task(images, steps=steps), {"buffer_size": 100})["gamma"] == gamma
