from pathlib import Path

import pytest

import zoo
from zoo.planning.plan import load_plan

LAKE = {"env": "FrozenLake-v1", "steps": 100, "agents": ["q-learning"]}
POLE = {"env": "CartPole-v1"}


def test_every_problem_is_reported_at_once_with_its_line_and_fix(problems):
    found = problems("""
        seed: 3
        baseline: sb3-dqn
        agents:
          unused: {use: dqn, learning_rte: 0.1}
        matchups:
          a:
            env: Taxi-v3
            stpes: 100
            agents:
              - q-lerning
              - sarsa:
                  gamma: 0.9
                  alpha: 1.5
          b:
            env: Pendulum-v1
            steps: 100
            metric: best
            agents: [q-learning, random]
    """)
    assert found == [
        "1: unknown key 'seed'. Did you mean 'seeds'?",
        "2: 'sb3-dqn' cannot play Pendulum-v1 in 'b': it needs finite actions, and these are "
        "continuous (a Box of shape (1,)). Give this matchup another 'baseline', or "
        "'baseline: null'.",
        "4: dqn has no parameter 'learning_rte'. Did you mean 'learning_rate'?",
        "7: unknown environment 'Taxi-v3'. Use 'Taxi-v4'.",
        "8: unknown key 'stpes'. Did you mean 'steps'?",
        "10: unknown agent 'q-lerning'. Did you mean 'q-learning'?",
        "13: 'alpha' should be less than or equal to 1, not 1.5.",
        "17: 'metric' should be 'final', 'auc' or 'online', not 'best'.",
        "18: 'q-learning' cannot play Pendulum-v1 in 'b': it needs finite actions, and these are "
        "continuous (a Box of shape (1,)). Remove it from this matchup.",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 0}, "greater than or equal to 1"),
        ({"steps": 1.5}, "whole number, not 1.5"),
        ({"steps": True}, "should be a number, not true"),
        ({"steps": "10,000"}, "has a comma"),
        ({"steps": None}, "no budget"),
        ({"episodes": 5}, "not both"),
        ({"seeds": [1, 1]}, "a seed twice"),
        ({"seeds": [-1]}, "greater than or equal to 0"),
        ({"seeds": 10**9}, "from 1 to 100,000"),
        ({"env": "FrozenLak-v1"}, "Did you mean 'FrozenLake-v1'?"),
        ({"env": "CliffWalking-v0"}, "Use 'CliffWalking-v1'"),
        ({"env": "nowhere:Lake-v0"}, "cannot import 'nowhere'"),
        ({"env_kwargs": {"slippery": True}}, "Did you mean 'is_slippery'?"),
        ({"env_kwargs": {"is_slippery": "false"}}, "true or false"),
        ({"env_kwargs": {"max_episode_steps": 5}}, "belongs to the matchup"),
        ({"env_kwargs": {"map_name": None}}, "differently each time"),
        ({"env_kwargs": {"success_rate": 2}}, "probabilities are negative"),
        ({"eval_env_kwargs": {"map_name": "8x8"}}, "change the spaces"),
        ({"wrappers": ["gymnasium.wrappers.ClipRewards"]}, "'gymnasium.wrappers.ClipReward'?"),
        ({"wrappers": [{"gymnasium.wrappers.ClipReward": {"max": 1}}]}, "no option 'max'"),
        ({"wrappers": ["gymnasium.wrappers.ClipAction"]}, "cannot apply"),
        ({"score": {"info": "porb"}}, "Did you mean 'prob'?"),
        ({"score": {"info": "prob", "reduse": "sum"}}, "Did you mean 'reduce'?"),
        ({"score": {}}, "needs the key 'info'"),
        ({"agents": []}, "has no agents"),
        ({"agents": ["sarsa", "sarsa"]}, "listed twice"),
        ({"agents": [{"sarsa": None, "alpha": 0.1}]}, "indented past the name"),
        ({"agents": [{"sarsa": 0.1}]}, "needs settings"),
        ({"agents": [{"two\nlines": {"use": "sarsa"}}]}, "cannot be a name"),
        ({"agents": [{"sarsa": {"epsilon": {"stat": 1}}}]}, "Did you mean 'start'?"),
        ({"agents": [{"sarsa": {"epsilon": {"power": 0.5}}}]}, "needs 'decay: visits'"),
        ({"agents": [{"sarsa": {"gamma": "__import__('os')"}}]}, "should be a number"),
        ({"agents": [{"dqn": {"net_arch": [64, 0]}}]}, "greater than or equal to 1"),
        ({"agents": [{"sb3-dqn": {"double": True}}]}, "no parameter 'double'"),
        ({"max_episode_steps": 10**9}, "less than or equal to 1000000"),
        ({"baseline": "none"}, "write null"),
        ({"wrappers": [{"gymnasium.wrappers.TransformReward": {"func": "abs"}}]}, "not callable"),
        ({"agents": [{"sarsa": {"features": "tile"}}]}, "'tiles'"),
        ({"agents": [{"sarsa": {"features": {"kind": "rbf", "bins": 3}}}]}, "rbf takes count"),
        ({"agents": [{"sarsa": {"features": "table"}}], "env": "CartPole-v1"}, "finite observ"),
        ({"agents": [{"reinforce": {"features": "table", "net_arch": []}}]}, "not both"),
        ({"agents": [{"monte-carlo": {"features": "tiles", "first_visit": True}}]}, "a grid"),
        (
            {"agents": [{"sarsa": {"features": {"kind": "fourier", "order": 999}}}], **POLE},
            "needs 96.0 TB, and there is",
        ),
        (
            {"agents": [{"sarsa": {"features": {"kind": "rbf", "count": 1e12}}}], **POLE},
            "Lower the features' 'count'.",
        ),
        ({"agents": ["value-iteration"], "env": "CartPole-v1"}, "finite model"),
        ({"agents": ["value-iteration"], "wrappers": ["gymnasium.Wrapper"]}, "knows nothing of"),
    ],
)
def test_one_mistake_gives_one_message(problems, change, message):
    (found,) = problems({"matchups": {"m": {**LAKE, **change}}})
    assert message in found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no matchups"),
        ("- a list", "expected keys"),
        ("matchups: [a]", "should be a mapping"),
        ("matchups: {a: 3}", "expected keys"),
        ({"agents": {"a": {"use": "b"}, "b": {"use": "a"}}, "matchups": {"m": LAKE}}, "no agent"),
        ({"plugins": ["gone.py"], "matchups": {"m": LAKE}}, "does not exist"),
        ({"seeds": 100_000, "matchups": {str(i): LAKE for i in range(11)}}, "1,000,000 runs"),
    ],
)
def test_a_malformed_file_is_reported(problems, content, message):
    (found,) = problems(content)
    assert message in found


def test_labels_baselines_and_overrides(write):
    first, second, third = load_plan(
        write("""
        seeds: 2
        baseline: careful
        agents:
          careful: {use: sarsa, alpha: 0.01, gamma: 0.5}
        matchups:
          joined: {env: FrozenLake-v1, steps: 9, agents: [random]}
          overridden:
            env: FrozenLake-v1
            steps: 9
            seeds: [7, 3]
            agents:
              - careful: {gamma: 0.7}
              - other: {use: careful, alpha: 0.5}
          without: {env: FrozenLake-v1, steps: 9, baseline: null, agents: [random]}
        """)
    ).matchups
    assert [each.label for each in first.entries] == ["random", "careful"]
    settings = [(c.label, c.params["alpha"], c.params["gamma"]) for c in second.entries]
    assert settings == [("careful", 0.01, 0.7), ("other", 0.5, 0.5)]
    assert (first.seeds, second.seeds) == ([0, 1], [7, 3])
    assert (second.baseline, third.baseline, len(third.entries)) == ("careful", None, 1)


@pytest.fixture
def key(write):
    def key_of(file=None, **change):
        plan = load_plan(write({**(file or {}), "matchups": {"m": {**LAKE, **change}}}))
        return plan.matchups[0].entries[0].key

    return key_of


def test_a_key_changes_with_whatever_decides_the_result(key):
    changes = [
        {},
        {"steps": 101},
        {"steps": None, "episodes": 100},
        {"max_episode_steps": 99},
        {"env_kwargs": {"is_slippery": False}},
        {"eval_env_kwargs": {"is_slippery": False}},
        {"wrappers": ["gymnasium.Wrapper"]},
        {"score": {"info": "prob"}},
        {"evaluations": 3},
        {"eval_episodes": 3},
        {"final_episodes": 3},
        {"agents": ["sarsa"]},
        {"agents": [{"q-learning": {"gamma": 0.5}}]},
    ]
    assert len({key(**change) for change in changes}) == len(changes)


def test_a_key_ignores_what_cannot_change_the_result(key):
    same = [
        {"agents": [{"renamed": {"use": "q-learning"}}]},
        {"agents": [{"q-learning": {"n_steps": 1}}]},
        {"metric": "auc", "timeout": 5, "seeds": 3, "max_episode_steps": 100},
    ]
    assert {key(**change) for change in same} == {key()}


def test_a_key_follows_local_code_but_not_its_comments(key, write):
    plugin = """
        import zoo
        from zoo_classic import QLearning

        class Mine(QLearning):
            def bootstrap(self, state):
                from tools.numbers import VALUE
                return VALUE

        @zoo.hookimpl
        def zoo_agents():
            return {"mine": Mine}
    """
    write(plugin, "mine.py")

    def keys(imported):
        write(imported, "tools/numbers.py")
        return [key({"plugins": ["mine.py"]}, agents=[name]) for name in ("mine", "sarsa")]

    first, commented = keys("VALUE = 1"), keys('"""Says more."""\nVALUE = 1  # and more')
    edited = keys("VALUE = 2")
    assert first == commented
    assert (edited[0] != first[0], edited[1] == first[1]) == (True, True)


def test_a_key_follows_the_code_that_registers_an_environment(key, write):
    write("", "lakes/__init__.py")
    write("from gymnasium.envs.toy_text import FrozenLakeEnv as Lake", "lakes/kinds.py")
    write("from lakes.kinds import Lake\ndef make(rule): return Lake()", "lakes/making.py")
    registering = (
        "import gymnasium as g\ng.register('L-v0', 'lakes.making:make', kwargs={{'rule': {}}})"
    )
    keys = set()
    for rule, package in [("lambda: 1", ""), ("lambda: 2", ""), ("lambda: 2", "DEPTH = 3")]:
        write(registering.format(rule), "register.py")
        write(package, "lakes/__init__.py")
        keys.add(key({"plugins": ["register.py"]}, env="L-v0"))
    assert len(keys) == 3


@pytest.mark.parametrize(("env", "differ"), [("CartPole-v1", False), ("Acrobot-v1", True)])
def test_the_engine_is_in_the_key_only_where_the_twin_is_not_bit_exact(write, env, differ):
    path = write({"matchups": {"m": {**LAKE, "env": env}}})
    auto, python = (set(load_plan(path, engine).specs) for engine in ("auto", "python"))
    assert (auto != python) == differ


def test_a_key_holds_the_versions_of_the_libraries_that_the_run_uses(write):
    plan = load_plan(write({"matchups": {"m": {**LAKE, "agents": ["sarsa", "sb3-dqn"]}}}))
    ours, theirs = (set(each.versions) for each in plan.matchups[0].entries)
    assert {"gymnasium", "numba", "numpy"} <= ours
    assert {"stable-baselines3", "torch"} <= theirs - ours


@pytest.mark.parametrize("file", ["../zoo.yaml", "cli/starter.yaml"])
def test_the_shipped_files_are_valid_and_have_the_baseline_throughout(file):
    matchups = load_plan(Path(zoo.__file__).parent / file).matchups
    assert {matchup.baseline for matchup in matchups} == {"sb3-dqn"}


def test_use_can_name_a_label_of_the_same_matchup(write, problems):
    def file(*agents, **more):
        return {"matchups": {"m": {"env": "Taxi-v4", "steps": 9, "agents": agents}, **more}}

    slow, myopic = {"use": "sarsa", "alpha": 0.01}, {"use": "Slow", "gamma": 0.5}
    plan = load_plan(write(file({"myopic": myopic}, {"slow": slow})))
    params = plan.matchups[0].entries[0].params
    assert (params["alpha"], params["gamma"]) == (0.01, 0.5)
    other = {"env": "Taxi-v4", "steps": 9, "agents": [{"myopic": myopic}]}
    assert "unknown agent 'Slow'" in problems(file({"slow": slow}, n=other))[0]
    assert "leads to no agent" in problems(file({"a": {"use": "b"}}, {"b": {"use": "a"}}))[0]
