import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.spaces import Discrete

from zoo import Form
from zoo.compiler import is_lowered, lower
from zoo.engine.stand_ins.selection import StandIns
from zoo.engine.twins import TwinEnv
from zoo.environments.bounds.twins import observation_check
from zoo.environments.budget_counting import EpisodeCounter
from zoo.environments.space_conversion import adapt_actions, adapt_observations
from zoo.importing import patches
from zoo.records.spec import Budget, EnvSpec


def twin_of(stand_ins):
    """A twin with its checks, if there is one, and the adapter of observations."""
    seen = adapt_observations(stand_ins.env.observation_space, [Form.VECTOR, Form.INDEX])
    return stand_ins.twin(seen, adapt_actions(stand_ins.env.action_space, [Form.INDEX])), seen


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"is_slippery": False, "reward_schedule": [5, -2, -1]}),
        ("FrozenLake-v1", {"desc": ["SFS", "HSG"], "success_rate": 0.7}),
        ("FrozenLake8x8-v1", {}),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
        ("Blackjack-v1", {}),
        ("CartPole-v1", {}),
        ("CartPole-v1", {"sutton_barto_reward": True}),
        ("zoo/GridWorld-v0", {"layout": "bridge", "slip": 0.3}),
        ("zoo/AliasedCorridor-v0", {"length": 7}),
    ],
)
def test_a_twin_matches_gymnasium_step_for_step(stand_in_cache, rng, env_id, kwargs):
    env = gymnasium.make(env_id, max_episode_steps=40, **kwargs)
    parts, seen = twin_of(stand_in_cache.of(EnvSpec(env_id, kwargs, 40)))
    n = int(env.action_space.n)
    twin_env = lower(TwinEnv(*parts, 40, EpisodeCounter(Budget(10**6)), seed=11))
    assert is_lowered(twin_env)
    assert np.array_equal(twin_env.reset(), seen.convert(env.reset(seed=11)[0]))
    for action in rng.integers(n, size=10_000).tolist():
        ours, theirs = twin_env.step(action), env.step(action)
        assert np.array_equal(ours[0], seen.convert(theirs[0]))
        assert ours[1:] == theirs[1:4]
        if env_id == "CartPole-v1":  # its float64 state, not just what float32 shows of it
            assert np.array_equal(parts[0].state, env.unwrapped.state)
        if ours[2] or ours[3]:
            assert np.array_equal(twin_env.reset(), seen.convert(env.reset()[0]))


def semi_implicit():
    env = CartPoleEnv()
    env.kinematics_integrator = "semi-implicit"
    return env


@pytest.mark.parametrize(
    ("entry_point", "kwargs"),
    [
        ("gymnasium.envs.toy_text:TaxiEnv", {"fickle_passenger": True}),
        (semi_implicit, {}),
        (lambda: gymnasium.wrappers.ClipReward(FrozenLakeEnv(), 0, 0.5), {}),
        (lambda: gymnasium.wrappers.TimeLimit(FrozenLakeEnv(), 3), {}),
    ],
)
def test_in_doubt_there_is_no_model_and_no_twin(stand_in_cache, monkeypatch, entry_point, kwargs):
    """Each is registered over a familiar id, which therefore proves nothing."""
    spec = gymnasium.envs.registration.EnvSpec("FrozenLake-v1", entry_point)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    stand_ins = StandIns(stand_in_cache.registry, EnvSpec(spec.id, kwargs, 100))
    assert (stand_ins.model, twin_of(stand_ins)[0]) == (None, None)


def test_nothing_counts_as_patched_to_begin_with(stand_in_cache):
    assert patches.constant
    assert patches.changed_names(patches.constant) == []


def unchanged(self, action, step=FrozenLakeEnv.step):
    return step(self, action)


@pytest.mark.parametrize(
    ("env_id", "path", "value"),
    [
        ("FrozenLake-v1", "toy_text.frozen_lake.FrozenLakeEnv.step", unchanged),
        ("FrozenLake-v1", "toy_text.frozen_lake.categorical_sample", lambda chances, rng: 0),
        ("Acrobot-v1", "classic_control.acrobot.AcrobotEnv.LINK_MASS_1", 2.0),
        ("CartPole-v1", "classic_control.utils.verify_number_and_cast", float),
        ("Blackjack-v1", "toy_text.blackjack.deck", [1, 10, 10, 10]),
    ],
)
def test_a_patch_is_caught_whatever_it_does(stand_in_cache, monkeypatch, env_id, path, value):
    assert StandIns(stand_in_cache.registry, EnvSpec(env_id, {}, 100)).set_aside is None
    monkeypatch.setattr(f"gymnasium.envs.{path}", value)
    found = StandIns(stand_in_cache.registry, EnvSpec(env_id, {}, 100))
    assert (found.model, twin_of(found)[0]) == (None, None)
    assert f"gymnasium.envs.{path} has been changed" in found.set_aside


def with_instance_method():
    env = AcrobotEnv()
    env._terminal = lambda: False
    return env


def test_a_method_of_one_instance_counts_too(stand_in_cache, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Endless-v0", with_instance_method)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    found = StandIns(stand_in_cache.registry, EnvSpec(spec.id, {}, 100))
    assert not found.has_twin
    assert "AcrobotEnv._terminal has been changed" in found.set_aside


@pytest.mark.parametrize("mode", ["ansi", "rgb_array", "human"])
def test_a_render_mode_leaves_the_model_on(stand_in_cache, mode):
    found = stand_in_cache.of(EnvSpec("FrozenLake-v1", {"render_mode": mode}, 100))
    assert found.optimum == pytest.approx(0.744190, abs=1e-6)
    assert (twin_of(found)[0] is None) == (mode == "human")  # which is there to be watched


def test_a_twin_that_leaves_its_space_is_stopped(stand_in_cache):
    (twin, gate, _), _ = twin_of(stand_in_cache.of(EnvSpec("CliffWalking-v1", {}, 40)))
    twin_env = lower(
        TwinEnv(twin, gate, observation_check(Discrete(36)), 40, EpisodeCounter(Budget(9)), seed=0)
    )
    with pytest.raises(ValueError, match="outside its space"):
        twin_env.reset()  # to cell 36
