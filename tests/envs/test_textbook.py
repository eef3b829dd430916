"""The examples from Sutton and Barto, and the masks and `info` that models carry."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.stats import kstest

import zoo_twins
from zoo.engine.evaluation import exact
from zoo.engine.twins import TableTwin
from zoo.records.spec import EnvSpec
from zoo_envs import plugin
from zoo_envs.maximisation_bias import LEFT_END, RIGHT_END, A, B

WALK, WINDY, BIAS = "zoo/RandomWalk-v0", "zoo/WindyGridWorld-v0", "zoo/MaximisationBias-v0"
VARIANTS = [
    (WALK, {}),
    (WALK, {"states": 19, "left_reward": -1}),
    (WINDY, {}),
    (WINDY, {"kings_moves": True, "stochastic_wind": True}),
    (BIAS, {}),
    (BIAS, {"actions": 3}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("env_id", "kwargs"), VARIANTS)
def test_gymnasiums_checker_passes(env_id, kwargs):
    check_env(gymnasium.make(env_id, **kwargs).unwrapped)


@pytest.mark.parametrize(
    ("env_id", "kwargs"), [*VARIANTS, ("zoo/GridWorld-v0", {"slip": 0.2}), ("Taxi-v4", {})]
)
def test_a_model_predicts_every_step_and_its_mask(rng, env_id, kwargs):
    env = gymnasium.make(env_id, **kwargs).unwrapped
    model = plugin.zoo_model(env) or zoo_twins.zoo_model(env)
    twin = TableTwin(model)
    env.np_random, twin.rng = np.random.default_rng(2), np.random.default_rng(2)
    terminated = True
    for action in rng.integers(model.n_actions, size=2000).tolist():
        if terminated:
            state, info = env.reset()
            assert twin.reset() == state
        if "action_mask" in info:
            assert info["action_mask"].dtype == np.int8
            assert np.array_equal(info["action_mask"], model.masks[state])
        state, reward, terminated, _, info = env.step(action)
        assert twin.step(action) == (state, reward, terminated)


@pytest.mark.parametrize(("states", "left", "right"), [(1, 0, 1), (5, 0, 1), (19, -1, 1)])
def test_the_random_walks_values_lie_on_a_line(states, left, right):
    """The chance of ending on the right from cell i is i / (states + 1): the gambler's ruin."""
    env = gymnasium.make(WALK, states=states, left_reward=left, right_reward=right).unwrapped
    assert (env.reset(seed=0)[0], env.observation_space.n) == ((states + 1) // 2, states + 2)
    values = np.linspace(left, right, states + 2)
    model = plugin.zoo_model(env)
    for cell in range(1, states + 1):
        moves = [model.action_value(cell, action, values, 1.0) for action in (0, 1)]
        assert moves == pytest.approx([values[cell - 1], values[cell + 1]])
    assert np.array_equal(model.terminated, np.isin(model.next_state, [0, states + 1]))


@pytest.mark.parametrize(
    ("env_id", "kwargs", "optimum"),
    [(WINDY, {}, -15), (WINDY, {"kings_moves": True}, -7), (WALK, {}, 1), (BIAS, {}, 0)],
)
def test_the_optimum_is_the_books(stand_in_cache, env_id, kwargs, optimum):
    assert stand_in_cache.of(EnvSpec(env_id, kwargs, 200)).optimum == optimum


@pytest.mark.parametrize(("cell", "landings"), [(38, [37, 27, 17]), (39, [38]), (16, [5])])
def test_stochastic_wind_varies_by_a_cell_where_there_is_wind(cell, landings):
    env = gymnasium.make(WINDY, stochastic_wind=True).unwrapped
    env.reset(seed=0)
    counts = Counter()
    for _ in range(1500):
        env.state = cell
        counts[env.step(3)[0]] += 1
    assert counts == pytest.approx(dict.fromkeys(landings, 1500 / len(landings)), abs=60)


def test_going_left_is_a_bet_on_a_nearly_normal_reward(stand_in_cache):
    model = stand_in_cache.of(EnvSpec(BIAS, {}, 10)).model
    rewards = model.reward[B, 7]
    assert (rewards.mean(), rewards.var()) == pytest.approx((-0.1, 1), abs=1e-12)
    assert kstest(rewards, "norm", (-0.1, 1)).statistic < 1 / 32
    uniform = exact.Stationary(np.full((4, 10), 0.1))
    assert exact.expected_return(model, uniform, 10) == pytest.approx((-0.05, 0))


@pytest.mark.parametrize("action", range(4))
def test_a_masked_action_goes_left_if_even_and_right_if_odd(action):
    env = gymnasium.make(BIAS, actions=4)
    state, info = env.reset(seed=0)
    assert (state, info["action_mask"].tolist()) == (A, [1, 1, 0, 0])
    state, reward, terminated, _, info = env.step(action)
    assert (reward, info["action_mask"].tolist()) == (0, [1, 1, 1, 1])
    assert (state, terminated, info["left"]) == (
        (RIGHT_END, True, 0) if action % 2 else (B, False, 1)
    )
    if not terminated:
        state, _, terminated, _, info = env.step(3)
        assert (state, terminated, info["left"]) == (LEFT_END, True, 1)


@pytest.mark.parametrize(
    ("env_id", "text"),
    [
        (WALK, "P..A..G\n"),
        (BIAS, "P.AG\n"),
        (WINDY, "..........\n" * 3 + "A......G..\n" + "..........\n" * 3 + "0001112210\n"),
    ],
)
def test_rendering(env_id, text):
    env = gymnasium.make(env_id, render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == text


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        (WALK, {"states": 4}, "states must be an odd number from 1"),
        (WALK, {"states": True}, "states must be"),
        (WALK, {"states": 5.0}, "states must be"),
        (WALK, {"left_reward": float("nan")}, "left_reward must be a number"),
        (WINDY, {"kings_moves": "no"}, "kings_moves must be true or false"),
        (BIAS, {"actions": 1}, "actions must be a whole number from 2"),
        (BIAS, {"actions": 10**9}, "to 10,000"),
    ],
)
def test_bad_options_are_refused(env_id, kwargs, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make(env_id, **kwargs)


@pytest.mark.parametrize("action", [-1, 2])
def test_a_bad_action_is_refused(action):
    with pytest.raises(ValueError, match="not an action: use 0 to 1"):
        gymnasium.make(WALK).unwrapped.step(action)
