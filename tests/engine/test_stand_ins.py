"""A model or a twin stands in only where it is the environment."""

import numpy as np
import pytest

import zoo
from zoo.conformance import check
from zoo.planning.plan import load_plan
from zoo.records.spec import EnvSpec

CHAIN = """
    import gymnasium
    import numpy as np
    import zoo

    N, PRIZE, MODELLED = 20, 100.0, 100.0

    class Chain(gymnasium.Env):
        '''A prize lies N steps away, and one wrong step leads back. Random play never finds it.'''
        observation_space = gymnasium.spaces.Discrete(N)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.at = 0
            return 0, {}

        def step(self, action):
            self.at = self.at + 1 if action else 0
            return self.at, PRIZE * (self.at == N - 1), self.at == N - 1, False, {}

    gymnasium.register("Chain-v0", Chain, max_episode_steps=50)

    class Onward(zoo.Agent):
        def act(self, observation):
            return 1

        def probabilities(self, observation):
            return np.array([0.0, 1.0])
"""
MODEL = """
    def model_of(prize):
        onward = [(1, min(at + 1, N - 1), prize * (at == N - 2), at == N - 2) for at in range(N)]
        table = {at: {0: [(1, 0, 0, False)], 1: [onward[at]]} for at in range(N)}
        return zoo.Model.from_table(table, start=np.eye(N)[0])

    @zoo.hookimpl
    def zoo_model(env):
        return model_of(MODELLED) if type(env) is Chain else None
"""
TWIN = """
    @zoo.compiled
    class Twin:
        bit_exact = True

        def __init__(self):
            self.rng, self.at, self.prize = np.random.default_rng(), 0, MODELLED

        def reset(self):
            self.at = 0
            return 0

        def step(self, action):
            self.at = self.at + 1 if action else 0
            return self.at, self.prize * (self.at == N - 1), self.at == N - 1

    @zoo.hookimpl
    def zoo_twin(env):
        return Twin() if type(env) is Chain else None
"""


def modelled(prize):
    return CHAIN.replace("100.0, 100.0", f"100.0, {prize}")


@pytest.mark.parametrize("stand_in", [MODEL, TWIN], ids=["model", "twin"])
@pytest.mark.parametrize("prize", [100.0, 1.0, -1.0])
def test_a_wrong_distant_reward_sets_a_stand_in_aside(train, stand_in, prize):
    (result,) = train("onward", "Chain-v0", plugin=modelled(prize) + stand_in, steps=40)
    assert (result.final, result.online) == (100, 100)
    assert result.exact == (stand_in is MODEL and prize == 100)
    assert (result.set_aside is None) == (prize == 100)


@pytest.mark.parametrize("prize", [1.0, -1.0])  # one that a good policy seeks, and one it shuns
def test_zoo_check_also_finds_a_wrong_distant_reward(write, prize):
    findings = check("Chain-v0", plugins=[write(modelled(prize) + MODEL, "chain.py")])
    (failed,) = [each for each in findings if each.status == "failed"]
    assert "Its model rules out what happened at 18" in failed.detail


def test_a_limit_of_the_environments_own_sets_its_model_aside(train):
    plugin = CHAIN.replace("N - 1, False, {}", "N - 1, self.at == 9, {}") + MODEL
    (result,) = train("onward", "Chain-v0", plugin=plugin, steps=40)
    assert result.final == 0
    assert "the environment's own time limit" in result.set_aside


def test_tryfirst_puts_a_hook_first(write, zoo, exported):
    write(modelled(1.0) + MODEL, "a.py")
    first = (
        "import a, zoo\n@zoo.hookimpl(tryfirst=True)\ndef zoo_model(env): return a.model_of(100)"
    )
    write(first, "b.py")
    matchup = {"env": "Chain-v0", "steps": 9, "agents": ["onward"]}
    write({"seeds": 1, "plugins": ["a.py", "b.py"], "matchups": {"m": matchup}})
    zoo("run", "zoo.yaml")
    assert [(run["exact"], run["final"]) for run in exported()] == [(True, 100)]


PATCH = """
    import gymnasium
    from gymnasium.envs.toy_text import CliffWalkingEnv

    def step(self, action, step=CliffWalkingEnv.step):
        observation, reward, *rest = step(self, action)
        return observation, reward + 1000 * rest[0], *rest  # only at the goal

    CliffWalkingEnv.step = step
    gymnasium.register("Bonus-v0", CliffWalkingEnv)
"""


def test_a_patch_counts_once_and_only_in_its_own_matchup(write, zoo, exported):
    write(PATCH, "bonus.py")
    usual = {"steps": 8000, "max_episode_steps": 50, "agents": ["q-learning"], "evaluations": 1}
    matchups = {"bonus": {"env": "Bonus-v0", **usual}, "plain": {"env": "CliffWalking-v1", **usual}}
    write({"seeds": 2, "plugins": ["bonus.py"], "matchups": matchups})
    shown = " ".join(zoo("run", "zoo.yaml", "--workers", "1").stdout.split())
    assert [(run["exact"], run["final"]) for run in exported()] == [(False, 987)] * 2 + [
        (True, -13)
    ] * 2
    assert shown.count("its model was set aside, as") == 1
    assert "CliffWalkingEnv.step has been changed" in shown


def test_options_that_differ_deep_in_an_array_are_another_environment(stand_in_cache, tmp_path):
    near, far = np.full((2, 40, 40), "F", "c")
    near[0, 0] = far[0, 0] = "S"
    near[4, 4], far[20, 20] = "G", "G"
    options = [{"desc": each, "is_slippery": False} for each in (near, far)]
    assert repr(options[0]) == repr(options[1])
    optima = [stand_in_cache.of(EnvSpec("FrozenLake-v1", each, 10)).optimum for each in options]
    assert optima == [1, 0]
    matchup = {
        "env": "FrozenLake-v1",
        "steps": 1,
        "max_episode_steps": 10,
        "agents": ["value-iteration"],
    }
    matchup |= {"env_kwargs": options[0], "eval_env_kwargs": {"desc": far}}
    results = zoo.run({"seeds": 1, "matchups": {"m": matchup}}, out=tmp_path, quiet=True)
    assert list(results.runs.final) == [0]


ANY_POLE = """
    import gymnasium
    import numpy as np
    from gymnasium.envs.classic_control import CartPoleEnv

    def make():
        env = CartPoleEnv()
        env.gravity = np.random.uniform(1, 20)
        return env

    gymnasium.register("AnyPole-v0", make, max_episode_steps=50)
"""


def test_a_twin_of_one_instance_does_not_stand_in_for_another(train):
    (result,) = train("random", "AnyPole-v0", plugin=ANY_POLE, steps=20, final_episodes=1)
    assert result.engine == "python"
    assert result.set_aside == "its twin was set aside, as CartPoleEnv.gravity is random"


def test_a_patch_in_an_agents_file_holds_for_its_rivals_too(write, monkeypatch):
    from gymnasium.envs.toy_text import CliffWalkingEnv

    monkeypatch.setattr(CliffWalkingEnv, "step", CliffWalkingEnv.step)  # to be put back
    write(CHAIN + PATCH, "mine.py")
    matchup = {"env": "CliffWalking-v1", "steps": 9, "agents": ["random", "onward"]}
    plan = load_plan(write({"plugins": ["mine.py"], "matchups": {"m": matchup}}))
    assert {spec.plugins for spec in plan.specs.values()} == {("mine",)}
