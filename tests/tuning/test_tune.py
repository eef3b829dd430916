import pytest

import zoo as api
from zoo.planning.plan import load_plan
from zoo.tuning.sampler import search_space
from zoo_dqn.additions import NO_ADDITIONS

PLUGIN = """
    import gymnasium, numpy, zoo

    class Hill(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Box(0, 100, (1,))

        def __init__(self, peak=30):
            self.peak = peak

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, -abs(float(action[0]) - self.peak), True, False, {}

    gymnasium.register("Hill-v0", Hill, max_episode_steps=1)

    class Climber(zoo.Agent):
        action_forms = (zoo.Form.VECTOR,)
        search_space = {"x": {"low": 0, "high": 100}, "shift": numpy.array([0, 20])}

        def __init__(self, task, rng, x: float = 0.0, shift: int = 0):
            self.action = [x + shift]
            assert x < 90

        @classmethod
        def configure(cls, task, given):
            if given.get("x", 0) > 95:
                raise zoo.Unsuitable("too far")
            return {}

        def act(self, observation): return self.action
        def decide(self, observation, rng): return self.action
"""
FILE = """
    seeds: [0, 1_000_000]
    plugins: [hill.py]
    baseline: 1e3
    agents:
      1e3: {use: Climber, x: 0, tune: {shift: {low: 20, high: 35}}}
    matchups:
      hill:
        env: Hill-v0
        eval_env_kwargs: {peak: 70}
        steps: 1
        final_episodes: 1
        agents:
          - Climber: {shift: 0}
          - lucky: {use: Climber, x: 30, tune: {x: [1, 2], shift: null}}
          - random
"""


def test_every_agent_gets_the_same_search_on_unreported_seeds(zoo, write, exported, tmp_path):
    write(PLUGIN, "hill.py")
    original = write(FILE).read_text()
    options = "tune", "zoo.yaml", "--trials", 32, "--seeds", 2
    printed = zoo(*options, "--workers", 2).stdout
    tuned, trials = (tmp_path / "zoo.tuned.yaml").read_text(), exported("results/zoo.trials")
    assert ((tmp_path / "zoo.yaml").read_text(), "no change" in printed) == (original, True)
    assert {record["seed"] for record in trials} == {1_000_001, 1_000_002}
    labels = [record["agent"].partition(" #")[0] for record in trials]
    assert [labels.count(each) for each in ("Climber", "lucky", "1e3", "random")] == [64, 64, 64, 0]
    assert any(record["status"] == "failed" for record in trials)

    (matchup,) = load_plan(tmp_path / "zoo.tuned.yaml").matchups
    params = {each.label: each.params for each in matchup.entries}
    assert params["Climber"] == {"x": pytest.approx(30, abs=2), "shift": 0}  # not the held-out 70
    assert (params["lucky"]["x"], params["1e3"]) == (30, {"x": 0, "shift": 30})
    board = repr(api.run(tmp_path / "zoo.tuned.yaml", workers=1, quiet=True))
    assert (
        "Tuned with 32 trials × 2 seeds that this table does not use: Climber, lucky and 1e3."
        in board
    )
    assert ("Not tuned: random." in board, "vs 1e3" in board) == (True, True)

    zoo(*options, "--workers", 1, "--out", "again")
    assert (tmp_path / "zoo.tuned.yaml").read_text() == tuned
    zoo(*options)
    resumed = exported("results/zoo.trials")
    assert all(record in resumed for record in trials if record["status"] == "ok")

    write(tuned.replace("[0, 1000000]", "[1000001]"), "zoo.tuned.yaml")
    assert "has been edited" in zoo(*options, status=2).stderr
    assert "tuned on some of these seeds" in zoo("run", "zoo.tuned.yaml", status=2).stderr


def test_an_entry_with_fewer_seeds_plays_the_first_ones_and_is_tuned_on_all(zoo, write, exported):
    write(PLUGIN, "hill.py")
    file = write("""
        seeds: [7, 3, 5]
        plugins: [hill.py]
        baseline: slow
        agents:
          slow: {use: Climber, x: 10, max_seeds: 2}
        matchups:
          hill:
            env: Hill-v0
            steps: 1
            final_episodes: 1
            agents: [same: {use: slow, max_seeds: null}, once: {use: slow, x: 1, max_seeds: 1}]
    """)
    printed = zoo("run", "zoo.yaml", "--workers", 1)
    played = {(record["agent"], record["seed"]) for record in exported()}
    assert played == {("once", 7), ("slow", 7), ("slow", 3), *(("same", n) for n in (7, 3, 5))}
    assert "4 runs to train" in printed.stderr  # two labels share theirs
    assert "only the 2 seeds shared with the baseline: same." in printed.stdout
    assert "Too few seeds to separate any" in printed.stdout
    assert "Not ranked" not in printed.stdout

    zoo("tune", "zoo.yaml", "--trials", 2, "--seeds", 4, "--workers", 1)
    assert len(exported("results/zoo.trials")) == 3 * 2 * 4
    (matchup,) = load_plan(file.with_name("zoo.tuned.yaml")).matchups
    assert [each.max_seeds for each in matchup.entries] == [None, 1, 2]


def test_tuning_one_matchup_keeps_the_others_and_their_grids(zoo, write, exported):
    write(PLUGIN, "hill.py")
    text = """
        plugins: [hill.py]
        baseline: Climber
        x-hill: &hill {steps: 1, final_episodes: 1}
        matchups:
          a: {<<: *hill, env: [Hill-v0], agents: [g: {use: Climber, grid: {shift: [1, 2]}}]}
          b: {<<: *hill, env: Hill-v0, agents: [random]}
    """
    tuned = write(text).with_name("zoo.tuned.yaml")
    options = "tune", "zoo.yaml", "--trials", 3, "--seeds", 1, "--workers", 1, "--only"
    zoo(*options, "a")
    first, untuned = load_plan(tuned).matchups
    zoo(*options, "b")
    kept, second = load_plan(tuned).matchups
    assert kept == first
    assert [(each.label, each.varied) for each in kept.entries[:1]] == [("g shift=1", {"shift": 1})]
    assert all(each.tuned and each.params["x"] for each in kept.entries)
    assert [bool(c.entries[-1].tuned) for c in (untuned, second)] == [False, True]
    assert {record["matchup"] for record in exported("results/zoo.trials")} == {"a Hill-v0", "b"}

    assert "tuned already" in zoo("tune", tuned, status=2).stderr
    write(text.replace("[1, 2]", "[1, 3]"))
    assert "'a Hill-v0' has changed since" in zoo(*options, "b", status=2).stderr


def test_a_misspelt_name_in_an_agents_own_space_is_refused(zoo, write):
    write(PLUGIN.replace('"shift": numpy', '"shfit": numpy'), "hill.py")
    write(FILE)
    refusal = zoo("tune", "zoo.yaml", status=2).stderr
    assert "Climber has 'shfit' in its search_space" in refusal
    assert "Did you mean 'shift'?" in refusal


def test_agents_that_cannot_be_tuned_are_named_before_the_search(zoo, write):
    write(f"{PLUGIN}\n    class Bare(Climber):\n        search_space = {{}}\n", "hill.py")
    write("""
        plugins: [hill.py]
        x-hill: &hill {env: Hill-v0, steps: 1, final_episodes: 1}
        matchups:
          a: {<<: *hill, agents: [Climber, Bare, random]}
          b: {<<: *hill, agents: [Climber: {x: 1, shift: 0}, Bare]}
    """)
    said = zoo("tune", "zoo.yaml", "--trials", 2, "--seeds", 1, "--workers", 1).stderr
    assert said.partition("Tuning 1 agent")[0].lower().splitlines() == [
        "warning: cannot tune bare: it has no search space.",
        "warning: cannot tune climber in b: its entry fixes everything that would be searched.",
    ]


@pytest.mark.parametrize(
    ("settings", "searched"),
    [
        ({}, {"n_steps", "learning_rate_decay"}),
        ({"preset": "textbook", "double": True}, set()),
        ({"preset": "sb3"}, set()),
        ({"preset": "textbook", "tune": {"n_steps": [1, 3]}}, {"n_steps"}),
    ],
)
def test_a_search_keeps_a_presets_algorithm(write, settings, searched):
    matchup = {"env": "FrozenLake-v1", "steps": 100, "agents": [{"dqn": settings}]}
    (entry,) = load_plan(write({"matchups": {"m": matchup}})).entries["m"]
    assert "learning_rate" in search_space(entry)
    assert search_space(entry).keys() & NO_ADDITIONS.keys() == searched
