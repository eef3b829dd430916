import inspect
from dataclasses import replace

import numpy as np
import pytest
import stable_baselines3
import torch
from gymnasium import spaces

from zoo import Unsuitable
from zoo.parameters import resolve
from zoo_sb3 import SB3A2C, SB3PPO

ON_POLICY = pytest.mark.parametrize("cls", [SB3PPO, SB3A2C])
IMAGES = spaces.Box(0, 255, (3, 36, 36), np.uint8)


def make(cls, problem, rng):
    return cls(problem, rng, **resolve(cls, problem, {}))


@pytest.mark.parametrize(("cls", "name"), [(SB3PPO, "PPO"), (SB3A2C, "A2C")])
def test_the_preset_builds_the_real_class_with_its_own_defaults(task, rng, cls, name):
    real, params = getattr(stable_baselines3, name), resolve(cls, task(), {"preset": "sb3"})
    model = cls(task(), rng, **params).model
    declared = inspect.signature(real).parameters
    for parameter in params.keys() - {"preset", "net_arch"}:
        assert params[parameter] == declared[parameter].default
    assert type(model) is real
    assert str(model.policy) == str(real("MlpPolicy", model.env).policy)


@ON_POLICY
def test_images_get_the_cnn_policy(task, rng, cls):
    model = make(cls, task(IMAGES), rng).model
    assert str(model.policy) == str(type(model)("CnnPolicy", model.env).policy)


def test_ppos_rollouts_fit_the_budget(task):
    def rollout(steps, episodes=None, **given):
        return resolve(SB3PPO, replace(task(steps=steps), episodes=episodes), given)["n_steps"]

    assert [rollout(steps) for steps in (100, 10_000, 10**6)] == [64, 192, 2048]
    assert rollout(10_000, batch_size=100) == 200
    assert rollout(10**6, episodes=100) == 64


@ON_POLICY
def test_discrete_actions_are_drawn_from_sb3s_distribution(task, rng, cls):
    agent = make(cls, task(4, 3), rng)
    agent.arrays()["action_net.bias"][:] = [0, 1, 2]
    policy, state = agent.model.policy, torch.get_rng_state()
    expected = policy.evaluate_actions(torch.tensor([1, 1, 1]), torch.arange(3))[1].exp().detach()
    np.testing.assert_allclose(agent.probabilities(1), expected, rtol=1e-5)
    draws = [agent.decide(1, rng) for _ in range(600)]
    np.testing.assert_allclose(np.bincount(draws) / 600, expected, atol=0.06)
    assert torch.equal(state, torch.get_rng_state())


@ON_POLICY
def test_continuous_actions_are_drawn_from_sb3s_gaussian(task, rng, cls):
    agent = make(cls, replace(task(), action_space=spaces.Box(-9, 9, (2,))), rng)
    agent.arrays()["action_net.bias"][:] = [-3, 2]
    agent.arrays()["log_std"][:] = np.log([0.1, 0.5])
    state = torch.get_rng_state()
    draws = np.array([agent.decide(1, rng) for _ in range(600)])
    mean = agent.model.predict(1, deterministic=True)[0]
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.07)
    np.testing.assert_allclose(draws.std(axis=0), [0.1, 0.5], rtol=0.1)
    assert torch.equal(state, torch.get_rng_state())


AIM = """
    import gymnasium
    import numpy as np

    class Aim(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Box(-2, 2, (1, 1))

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            assert self.action_space.contains(action)
            return 0, action.item(), True, False, {}

    gymnasium.register("Aim-v0", Aim)
"""


@pytest.mark.parametrize("name", ["sb3-ppo", "sb3-a2c"])
def test_it_learns_continuous_actions_on_a_budget_in_episodes(train, name):
    (result,) = train(name, "Aim-v0", plugin=AIM, episodes=700, evaluations=1)
    assert (result.episodes, result.exact) == (700, False)
    assert result.final > 0.5  # untrained, it gets 0 with a standard error of 0.1


@ON_POLICY
def test_what_sb3_could_not_do_is_refused(task, cls):
    with pytest.raises(Unsuitable, match="finite bounds"):
        resolve(cls, replace(task(), action_space=spaces.Box(-np.inf, np.inf, (1,))), {})
    with pytest.raises(Unsuitable, match="at least 2 steps"):
        resolve(cls, task(), {"n_steps": 1, "normalize_advantage": True})
    with pytest.raises(Unsuitable, match="Lower 'n_steps'"):
        resolve(cls, task(IMAGES), {"n_steps": 10**11})
