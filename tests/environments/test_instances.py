"""Environments that differ between imports or instances, share a simulator, crash or hang."""

import pytest

from zoo.planning.plan import load_plan

PLUGIN = """
    import ctypes
    import os
    import time
    from pathlib import Path

    import gymnasium
    import numpy as np
    import zoo
    from gymnasium import spaces

    SIMULATOR, LOADED = {"t": 0}, time.time()
    LOAD_SECONDS = time.time() - LOADED

    class Robot(gymnasium.Env):
        '''Twenty steps of one point each, which a simulator counts.'''
        observation_space, action_space = spaces.Box(0, 20, (1,)), spaces.Discrete(2)

        def __init__(self, shows=1, pay=1.0):
            self.shows, self.pay = shows, pay

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            SIMULATOR["t"] = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            t = SIMULATOR["t"] = SIMULATOR["t"] + 1
            return np.full(1, min(t, 20) * self.shows, np.float32), self.pay, t % 20 == 0, False, {}

    class Slow(Robot):
        '''Shows nothing of the simulator within a short trial.'''
        def step(self, action):
            SIMULATOR["t"] += 1
            return np.zeros(1, np.float32), 1.0, SIMULATOR["t"] == 200, False, {}

    class Licensed(Robot):
        '''A file stands for a simulator that other processes see too.'''
        def __init__(self):
            super().__init__()
            Path("licence").touch(exist_ok=False)

        def close(self):
            Path("licence").unlink()

    class Doors(gymnasium.Env):
        '''One of fifty doors pays. Each instance has its own.'''
        observation_space, action_space = spaces.Discrete(1), spaces.Discrete(50)

        def __init__(self, door=None, pay=1.0):
            self.pays = np.random.default_rng().permutation(50) == 0 if door is None else door
            self.pay = pay

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            pays = self.pays[action] if np.ndim(self.pays) else action == self.pays
            return 0, self.pay * pays, True, False, {}

    class Rebuilt(Doors):
        def reset(self, seed=None, options=None):
            self.action_space = spaces.Discrete(50)
            return super().reset(seed=seed)

        def step(self, action):
            return 0, float(action), True, False, {}

    class Tuned(Rebuilt):
        def __init__(self, pay=1.0):
            Tuned.pay = pay

        def step(self, action):
            return 0, Tuned.pay, True, False, {}

    class Broken(Doors):
        def __init__(self, how, when):
            super().__init__(0)
            self.how, self.when = how, when
            self.fail("init")

        def fail(self, now):
            if now == self.when:
                ways = {"crash": ctypes.string_at, "exit": os._exit}
                ways[self.how](0) if self.how in ways else time.sleep(99)

        def step(self, action):
            self.fail("step")
            return super().step(action)

    for cls in (Robot, Slow, Licensed, Doors, Rebuilt, Tuned, Broken):
        gymnasium.register(f"{cls.__name__}-v0", cls)
    gymnasium.register("Drawn-v0", Doors, kwargs={"door": np.random.randint(50)})

    class Finder(zoo.Agent):
        observation_forms = (zoo.Form.RAW,)

        def __init__(self, task, rng):
            self.best, self.t, self.n = 0, 0, task.n_actions

        def act(self, observation):
            self.t += 1
            return self.t % self.n

        def learn(self, step):
            self.best = step.action if step.reward else self.best

        def decide(self, observation, rng):
            return self.best

    class Parallel(Finder, zoo.SelfTrainingAgent):
        def train(self, env):
            envs = env.parallel(3)
            print(*(each.reset()[0].tolist() for each in envs), sep="\\n")
            while True:
                for each in envs:
                    if any(each.step(0)[2:4]):
                        each.reset()
"""


@pytest.fixture
def file(write):
    def with_matchups(plugin=PLUGIN, seeds=1, **matchups):
        write(plugin, "plugin.py")
        usual = {"steps": 100, "final_episodes": 2, "eval_episodes": 1, "agents": ["finder"]}
        named = {name: usual | matchup for name, matchup in matchups.items()}
        return {"seeds": seeds, "plugins": ["plugin.py"], "matchups": named}

    return with_matchups


@pytest.mark.parametrize(("env", "score"), [("Robot-v0", 20), ("Slow-v0", 200)])
def test_scoring_does_not_disturb_a_shared_simulator(train, env, score):
    options = {"plugin": PLUGIN, "steps": 610, "evaluations": 7, "final_episodes": 2}
    (result,) = train("finder", env, **options)
    assert (result.online, result.auc, result.steps, len(result.curve)) == (score, score, 610, 7)


def test_runs_that_share_a_simulator_take_turns(file, write, zoo, exported):
    write(file(seeds=6, one={"env": "Licensed-v0", "steps": 3000}))
    zoo("run", "zoo.yaml", "--workers", "2")
    assert [(run["online"], run["final"]) for run in exported()] == [(20, 20)] * 6


def test_an_environment_whose_instances_differ_is_scored_on_the_training_instance(train):
    results = train("finder", "Doors-v0", 3, plugin=PLUGIN, steps=100, evaluations=2)
    assert [result.auc for result in results] == [1, 1, 1]


def test_held_out_options_are_refused_if_there_can_be_no_second_instance(file, problems):
    envs = ("Robot-v0", "Doors-v0", "Tuned-v0")
    matchups = {env: {"env": env, "eval_env_kwargs": {"pay": 2}} for env in envs}
    found = problems(file(PLUGIN.replace("permutation(50) == 0", "random(50)"), **matchups))
    assert "instances of Tuned-v0 share a simulator" in found[2]
    assert "instances of Robot-v0 share a simulator" in found[0]
    assert "Doors.pays differs between instances of Doors-v0" in found[1]


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("np.random.randint(50)", "np.random.default_rng().integers(10**9)", "its option 'door'"),
        ('{"t": 0}', '{"t": 0, "goal": np.random.default_rng().random()}', "plugin.SIMULATOR"),
    ],
)
def test_an_environment_that_differs_between_imports_is_refused(file, problems, old, new, name):
    (problem,) = problems(file(PLUGIN.replace(old, new), m={"env": "Drawn-v0"}))
    assert f"each run would play another Drawn-v0: {name} comes out differently" in problem


def test_a_global_generator_lays_out_one_environment_for_all_seeds(file, write, zoo, exported):
    shows_door = PLUGIN.replace("self.pay * pays", "float(self.pays)")
    write(file(shows_door, seeds=4, m={"env": "Drawn-v0"}))
    zoo("run", "zoo.yaml")
    assert len({run["final"] for run in exported()}) == 1


def test_a_space_that_is_rebuilt_at_each_reset_is_no_fault(file, write):
    plan = load_plan(write(file(m={"env": "Rebuilt-v0", "env_kwargs": {"door": 0}})))
    assert plan.warnings == []
    assert not any(spec.handling.one_instance for spec in plan.specs.values())


def test_an_environment_that_crashes_or_hangs_in_the_check_fails_alone(file, write, zoo, exported):
    def broken(how, when):
        return {"env": "Broken-v0", "env_kwargs": {"how": how, "when": when}, "patience": 2}

    faults = {
        "a": broken("crash", "init"),
        "b": broken("exit", "step"),
        "c": broken("hang", "step"),
    }
    write(file(**faults, lake={"env": "FrozenLake-v1", "agents": ["random"]}))
    zoo("run", "zoo.yaml", status=1)
    errors = [run["error"] for run in exported()]
    for error, cause in zip(errors, ["SIGSEGV", "exited with status 0", "it hung"], strict=False):
        assert error.startswith("Broken-v0 failed as it was checked")
        assert cause in error
    assert errors[3:] == [None]


def test_parallel_environments_share_the_budget(train, capsys):
    (result,) = train("parallel", "CartPole-v1", plugin=PLUGIN, steps=100, evaluations=4)
    assert [point.steps for point in result.curve] == [25, 50, 75, 100]
    assert 8 <= result.online <= 11  # always pushing left drops the pole that soon
    assert len(set(capsys.readouterr().out.splitlines())) == 3


OLD_GYM = """
    import gymnasium

    class Old(gymnasium.Env):
        observation_space = gymnasium.spaces.MultiBinary(2)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return [0, 1], {}

        def step(self, action):
            return [0, 1], 0.0, False, False, {}

    class Wrapper(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, done, info = self.env.step(action)

    gymnasium.register("Old-v0", Old)
"""


@pytest.mark.parametrize(
    ("old", "new", "wrappers", "message"),
    [
        (", *, seed=None, options=None", "", [], "Old has a `reset` without `seed`"),
        ("[0, 1], {}", "[0, 1]", [], "Old returns [0, 1] from `reset` with no info"),
        ("False, False", "False", [], "Old returns (observation, reward, done, info) from `step`"),
        ("", "", ["plugin.Wrapper"], "Wrapper expects (observation, reward, done, info)"),
    ],
)
def test_the_old_gyms_signatures_are_named(file, problems, old, new, wrappers, message):
    matchup = {"env": "Old-v0", "agents": ["random"], "wrappers": wrappers}
    (problem,) = problems(file(OLD_GYM.replace(old, new), m=matchup))
    assert message in problem
    assert "as in the old gym package" in problem
