import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.toy_text import BlackjackEnv, FrozenLakeEnv
from gymnasium.spaces import Discrete

from zoo import Form
from zoo.compiler import is_lowered, lower
from zoo.engine.checks import observation_check
from zoo.engine.stand_ins import StandIns
from zoo.engine.twins import TwinEnv
from zoo.environments.counting import EpisodeCounter
from zoo.records.spec import Budget, EnvSpec
from zoo.spaces import adapt_actions, adapt_observations


def twin_of(arena):
    """A twin with its gate and sight, if there is one, and the adapter of observations."""
    seen = adapt_observations(arena.env.observation_space, [Form.VECTOR, Form.INDEX])
    return arena.twin(seen, adapt_actions(arena.env.action_space, [Form.INDEX])), seen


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
    world = lower(TwinEnv(*parts, 40, EpisodeCounter(Budget(10**6)), seed=11))
    assert is_lowered(world)
    assert np.array_equal(world.reset(), seen.convert(env.reset(seed=11)[0]))
    for action in rng.integers(n, size=10_000).tolist():
        ours, theirs = world.step(action), env.step(action)
        assert np.array_equal(ours[0], seen.convert(theirs[0]))
        assert ours[1:] == theirs[1:4]
        if env_id == "CartPole-v1":  # its float64 state, not just what float32 shows of it
            assert np.array_equal(parts[0].state, env.unwrapped.state)
        if ours[2] or ours[3]:
            assert np.array_equal(world.reset(), seen.convert(env.reset()[0]))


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
    arena = StandIns(stand_in_cache.registry, EnvSpec(spec.id, kwargs, 100))
    assert (arena.model, twin_of(arena)[0]) == (None, None)


@pytest.mark.parametrize(
    ("cls", "env_id"), [(FrozenLakeEnv, "FrozenLake-v1"), (CartPoleEnv, "CartPole-v1")]
)
def test_a_patched_class_is_caught(stand_in_cache, monkeypatch, cls, env_id):
    def richer(self, action, step=cls.step):
        observation, reward, *rest = step(self, action)
        return observation, reward + 1, *rest

    def trusted():
        arena = StandIns(stand_in_cache.registry, EnvSpec(env_id, {}, 100))
        return arena.model, twin_of(arena)[0]

    monkeypatch.setattr(cls, "step", richer)
    with pytest.warns(UserWarning, match="differs from its twin"):
        assert trusted() == (None, None)


def test_a_model_that_is_no_twin_is_checked_too(stand_in_cache, monkeypatch):
    def richer(self, action, step=BlackjackEnv.step):
        observation, reward, *rest = step(self, action)
        return observation, 2 * reward, *rest

    spec = EnvSpec("Blackjack-v1", {}, 100)
    assert StandIns(stand_in_cache.registry, spec).model is not None
    monkeypatch.setattr(BlackjackEnv, "step", richer)
    with pytest.warns(UserWarning, match="differs from its model"):
        assert StandIns(stand_in_cache.registry, spec).model is None


def test_a_twin_that_leaves_its_space_is_stopped(stand_in_cache):
    (twin, gate, _), _ = twin_of(stand_in_cache.of(EnvSpec("CliffWalking-v1", {}, 40)))
    world = lower(
        TwinEnv(twin, gate, observation_check(Discrete(36)), 40, EpisodeCounter(Budget(9)), seed=0)
    )
    with pytest.raises(ValueError, match="outside its space"):
        world.reset()  # to cell 36
