import inspect
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger

from zoo import Unsuitable
from zoo.conformance.probe_envs import ProbeSpaces, ring
from zoo.conformance.probe_runs import ProbeRunner
from zoo.interface.agent import honours_masks
from zoo.interface.gauges import collecting
from zoo.planning.plan import load_plan
from zoo.registry.defaults import resolve
from zoo_sb3 import SB3, SB3A2C, SB3DQN, SB3PPO

ON_POLICY = pytest.mark.parametrize("cls", [SB3PPO, SB3A2C])
IMAGES = spaces.Box(0, 255, (3, 36, 36), np.uint8)


def make(cls, problem, rng):
    return cls(problem, rng, **resolve(cls, problem, {}))


@pytest.mark.parametrize(("cls", "name"), [(SB3PPO, "PPO"), (SB3A2C, "A2C")])
def test_the_preset_builds_the_real_class_with_its_own_defaults(task, rng, cls, name):
    real, params = (
        getattr(stable_baselines3, name),
        resolve(cls, task(steps=2048), {"preset": "sb3"}),
    )
    model = cls(task(), rng, **params).model
    declared = inspect.signature(real).parameters
    for parameter in params.keys() & declared.keys() - {"policy", "device"}:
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

    assert [rollout(steps) for steps in (40, 100, 10_000, 10**6)] == [40, 64, 192, 2048]
    assert (rollout(10_000, n_envs=8), rollout(10**6, episodes=7)) == (24, 7)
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
        resolve(cls, task(IMAGES, steps=10**12), {"n_steps": 10**11})


def named(algorithm, **keywords):
    return {"sb3": {"algorithm": algorithm, **keywords}}


SMALL = {"net_arch": [8], "batch_size": 16}
LAKE = {"env": "FrozenLake-v1", "steps": 70, "evaluations": 2, "final_episodes": 2}
PENDULUM = {**LAKE, "env": "Pendulum-v1", "max_episode_steps": 10}


@pytest.mark.parametrize(
    ("agent", "matchup", "exact", "gauge"),
    [
        (named("SAC", learning_starts=60, **SMALL), PENDULUM, False, "critic_loss"),
        (
            named("td3", learning_starts=60, action_noise=0.1, **SMALL),
            PENDULUM,
            False,
            "actor_loss",
        ),
        (named("CrossQ", learning_starts=60, **SMALL), PENDULUM, False, "critic_loss"),
        (named("sb3_contrib.QRDQN", learning_starts=50, **SMALL), LAKE, True, "epsilon"),
        (named("TRPO", n_steps=32, **SMALL), LAKE, True, "value_loss"),
        (named("MaskablePPO", n_steps=32, n_epochs=1, **SMALL), LAKE, True, "loss"),
        (named("RecurrentPPO", n_steps=32, n_epochs=1, **SMALL), LAKE, False, "loss"),
    ],
    ids=lambda value: (
        value["sb3"]["algorithm"] if isinstance(value, dict) and "sb3" in value else ""
    ),
)
def test_any_algorithm_trains_by_name_and_feeds_gauges(train, agent, matchup, exact, gauge):
    (result,) = train(agent, **matchup)
    assert (result.steps, result.exact) == (70, exact)
    assert np.isfinite(result.gauges[gauge][-1])


def test_a_named_class_is_the_same_agent_as_its_own_plugin(train):
    own, by_name = (train(agent, **LAKE)[0] for agent in ("sb3-a2c", named("A2C")))
    assert (own.online, own.gauges, own.final) == (by_name.online, by_name.gauges, by_name.final)


def test_gauges_hold_what_sb3_logs_and_leave_its_training_alone(task):
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    env.progress = 0.0
    with collecting() as gauges:
        agent = make(SB3A2C, task(16, 4, steps=5), np.random.default_rng(0))
        agent.train(env)
    plain = stable_baselines3.A2C("MlpPolicy", env, seed=agent.model.seed)
    plain.set_logger(Logger(None, []))
    plain.learn(5, log_interval=None)
    for name, tensor in plain.policy.named_parameters():
        np.testing.assert_array_equal(agent.arrays()[name], tensor.detach())
    read = {gauge.name: gauge.take() for gauge in gauges}
    assert read["value_loss"] == (plain.logger.name_to_value["train/value_loss"], 1)
    assert "n_updates" not in read


def test_a_recurrent_policy_remembers_until_it_is_reset(task, rng):
    problem = replace(task(steps=128), action_space=spaces.Box(-9, 9, (1,)))
    agent = SB3(problem, rng, **resolve(SB3, problem, {"algorithm": "RecurrentPPO"}))
    agent.use_mode = True
    first, second = agent.decide(1, rng), agent.decide(1, rng)
    agent.reset_memory()
    assert agent.decide(1, rng) == first != second


def test_maskable_ppo_alone_honours_masks(train):
    given = named("MaskablePPO", n_steps=32, n_epochs=1, **SMALL)
    assert (honours_masks(SB3, given["sb3"]), honours_masks(SB3, {})) == (True, False)
    (result,) = train(given, **{**LAKE, "env": "Taxi-v4", "evaluations": 1}, action_masks=True)
    assert result.final >= -200  # an illegal pickup costs 10, and any other step 1


def test_maskable_ppo_does_not_play_unmasked_where_there_are_masks(task):
    given, problem = {"algorithm": "MaskablePPO", "n_steps": 64}, replace(task(), offers_masks=True)
    with pytest.raises(Unsuitable, match="Add 'action_masks: true'"):
        resolve(SB3, problem, given)
    assert resolve(SB3, replace(problem, masked=True), given)


OWN_ALGORITHM = """
    import stable_baselines3

    class Mine(stable_baselines3.A2C):
        def __init__(self, policy, env, boost: float = 1.0, **others):
            super().__init__(policy, env, **others)
"""


def test_a_local_class_takes_its_parents_keywords_and_its_source_is_in_the_key(write):
    agent = named("mine.Mine", boost=2, gamma=0.5, policy_kwargs={"activation_fn": "torch.nn.ELU"})
    file, keys = write({"matchups": {"m": {**LAKE, "agents": [agent]}}}), set()
    for source in (OWN_ALGORITHM, OWN_ALGORITHM.replace("1.0", "3.0")):
        write(source, "mine.py")
        keys.add(load_plan(file).matchups[0].entries[0].key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (named("SAC"), "SAC cannot be built: it needs continuous actions"),
        (named("Rainbow"), "there is no algorithm 'Rainbow'. Write module.Class, A2C"),
        (named("nowhere.Mine"), "cannot import 'nowhere.Mine'"),
        (named("json.JSONDecoder"), "is not an algorithm"),
        (named("QRDQN", lerning_rate=1), "Did you mean 'learning_rate'?"),
        (named("QRDQN", gamma="high"), "'gamma' should be a valid number, not 'high'"),
        (named("QRDQN", seed=1), "no parameter 'seed'. It is set by zoo"),
        (named("QRDQN", policy_kwargs={"quantiles": 3}), "unexpected keyword argument 'quantiles'"),
        (named("QRDQN", policy="Wide"), "one of MlpPolicy"),
        (named("PPO", n_steps=10**12), "Lower 'n_steps'"),
    ],
)
def test_a_named_class_is_checked_before_training(problems, agent, message):
    (line,) = problems({"matchups": {"m": {**LAKE, "agents": [agent]}}})
    assert message in line


BOX = spaces.Box(-1, 1, (2,))
TINY = spaces.Box(0, 255, (7, 7, 3), np.uint8)
GREY = spaces.Box(0, 255, (40, 40), np.uint8)
OWN_CNN = {"policy_kwargs": "dict(features_extractor_class=nets.Small)"}


@pytest.mark.parametrize(
    ("space", "given", "unchanged"),
    [
        (spaces.MultiDiscrete([2, 3]), {}, True),
        (spaces.MultiDiscrete([2, 3], start=[1, 1]), {}, False),
        (spaces.MultiDiscrete([[2, 3]]), {}, False),
        (spaces.Discrete(3, start=1), {}, False),
        (spaces.Tuple([BOX, BOX]), {}, False),
        (spaces.Box(0, 1, (10, 10, 4), bool), {}, True),
        (spaces.Box(0, 1, ()), {}, False),
        (TINY, {}, True),
        (GREY, {}, False),  # which SB3's CNN would refuse
        (GREY, {"policy": "MlpPolicy"}, True),
        (GREY, OWN_CNN, True),
        (spaces.Dict(a=IMAGES, b=BOX), {}, True),
        (spaces.Dict(a=TINY, b=BOX), {}, False),
        (spaces.Dict(a=TINY, b=BOX), OWN_CNN, True),
        (spaces.Dict(a=spaces.Dict(b=BOX)), {}, False),
        (spaces.Dict(type=BOX), {}, False),  # which cannot be the name of a PyTorch module
        (spaces.Dict(a=BOX), {"policy": "MlpPolicy"}, False),
        (spaces.Dict(a=BOX), {"n_steps": 3}, False),
    ],
    ids=str,
)
def test_it_takes_the_observations_that_sb3_can(space, given, unchanged):
    assert SB3DQN.accepts_observations(space, given) == unchanged
    assert SB3.accepts_observations(space, {"algorithm": "DQN", **given}) == unchanged


def test_it_takes_the_actions_that_the_algorithm_supports():
    kinds = spaces.MultiDiscrete([2, 3]), spaces.Box(-1, 1, (2, 2)), spaces.MultiBinary([2, 2])

    def taken(cls, **given):
        return [cls.accepts_actions(space, given) for space in kinds]

    assert taken(SB3PPO) == taken(SB3A2C) == taken(SB3, algorithm="TRPO") == [True, True, False]
    assert taken(SB3DQN) == taken(SB3, algorithm="QRDQN") == [False, False, False]
    assert taken(SB3, algorithm="SAC") == [False, True, False]
    assert taken(SB3, algorithm="MaskablePPO") == [True, False, False]


@pytest.mark.parametrize("agent", [named("SAC", learning_starts=66, **SMALL), "sb3-a2c"], ids=str)
def test_a_box_of_integers_gets_integers(train, agent):
    plugin = AIM.replace("Box(-2, 2, (1, 1))", "Box(-2, 2, (1, 1), np.int32)")
    (result,) = train(agent, **{**LAKE, "env": "Aim-v0"}, plugin=plugin)
    assert result.steps == 70


REPEAT = """
    import gymnasium

    class Twice(gymnasium.Wrapper):
        def step(self, action):
            self.env.step(action)
            return self.env.step(action)
"""


@pytest.mark.parametrize("budget", [{"episodes": 8}, {"steps": 80, "wrappers": ["plugin.Twice"]}])
def test_schedules_follow_the_hosts_budget(train, budget):
    agent = {"sb3-a2c": {"learning_rate": "lin_0.008", "n_steps": 5}}
    matchup = {"env": "Pendulum-v1", "max_episode_steps": 10, "evaluations": 1, "final_episodes": 1}
    (result,) = train(agent, plugin=REPEAT, **matchup, **budget)
    # An update after each eighth, or half episode, at a rate for the budget that then remains.
    spent = np.arange(1, 9) / 8 if "steps" in budget else np.arange(1, 17) // 2 / 8
    assert result.gauges["learning_rate"] == [pytest.approx(0.008 * np.mean(1 - spent))]


def test_a_run_whose_episodes_end_before_its_first_update_fails(train):
    with pytest.raises(Unsuitable, match="before its first update"):
        train({"sb3-ppo": {"n_steps": 512}}, "CartPole-v1", episodes=3, evaluations=1)


def test_a_variant_keeps_its_own_parameters_and_defaults(task, rng):
    class Variant(SB3PPO):
        def __init__(self, task, rng, boost: float = 2.0, n_steps: int = 128, **others):
            super().__init__(task, rng, n_steps=n_steps, **others)

    params = resolve(Variant, task(), {"boost": 3, "policy_kwargs": {"ortho_init": False}})
    assert Variant(task(), rng, **params).model.n_steps == 128


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu_scoring_leaves_training_alone(train):
    agent = named("SAC", device="cuda", learning_starts=20, **SMALL)
    few, many = (train(agent, **{**PENDULUM, "evaluations": n})[0] for n in (1, 5))
    assert (few.online, few.final) == (many.online, many.final)


def test_zoo_check_lengthens_a_run_that_is_too_short_for_an_update():
    spec = ProbeRunner(SB3PPO, {"n_steps": 128}).spec(ring(), ProbeSpaces("finite", "finite"), 40)
    assert spec.budget.amount == 160
