"""What is trained again, what is said about it, and what stays on the board."""

import os

import pytest

import zoo as api
from zoo.experiment.options import Options
from zoo.experiment.shards import Shard
from zoo.experiment.training import preview
from zoo.interface.errors import BadInput
from zoo.planning.plan import load_plan

PLUGIN = """
    import importlib, os, pathlib, tempfile
    import gymnasium, zoo

    HERE = pathlib.Path(__file__).parent
    AT_IMPORT = float((HERE / "import.txt").read_text())

    class Prize(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def __init__(self, by):
            self.prize = {
                "open": lambda: float((HERE / "prize.txt").read_text()),
                "shell": lambda: float(os.popen(f"cat '{HERE}/hidden/prize.txt'").read()),
                "listing": lambda: len(os.listdir(HERE / "levels")),
                "module": lambda: importlib.import_module("".join(["comp", "uted"])).PRIZE,
                "scratch": self.scratch,
            }[by]()

        def scratch(self):
            with tempfile.NamedTemporaryFile("w") as file:
                print(1, file=file, flush=True)
                return float(open(file.name).read())

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, self.prize * AT_IMPORT, True, False, {}

    gymnasium.register("Prize-v0", Prize, max_episode_steps=1)
"""
WAYS = ["open", "shell", "listing", "module", "scratch"]
QUICK = {"steps": 1, "final_episodes": 1, "agents": ["random"]}


@pytest.fixture
def project(write):
    write(PLUGIN, "prize.py")
    for name in ("import.txt", "prize.txt", "hidden/prize.txt", "levels/first"):
        write("1", name)
    write("PRIZE = 1", "computed.py")
    matchups = {by: {"env": "Prize-v0", "env_kwargs": {"by": by}, **QUICK} for by in WAYS}
    matchups["shell"]["files"] = "hidden"
    matchups["other"] = {"env": "FrozenLake-v1", **QUICK}
    return write({"seeds": 2, "plugins": ["prize.py"], "matchups": matchups})


def reasons(file, **options):
    lines = preview(load_plan(file), file.parent / "results/zoo", Options(**options))
    return [line.strip() for line in lines if line.startswith(" ")]


def finals(file, **options):
    runs = api.run(file, workers=1, quiet=True, **options).runs
    return dict(runs.groupby("matchup").final.mean()), set(runs[runs.stale.notna()].matchup)


def test_a_change_in_data_that_a_run_read_makes_it_stale(project, write, zoo):
    first = finals(project)[0]
    assert {first[by] for by in WAYS} == {1}
    write('"""Says more."""\nPRIZE = 1  # than before', "computed.py")
    write(
        PLUGIN.replace(
            "        def scratch(self):", '        def scratch(self):\n            "Why."'
        ),
        "prize.py",
    )
    os.utime(project.parent / "prize.txt", (0, 0))
    assert reasons(project) == []

    for name in ("prize.txt", "hidden/prize.txt", "levels/second"):
        write("2", name)
    write("PRIZE = 2", "computed.py")
    changed = ["prize.txt", "hidden", "levels/", "computed.py"]
    assert reasons(project) == [f"{name} changed: random (2)" for name in changed]
    assert finals(project, keep_stale=True) == (first, set(WAYS[:4]))
    assert finals(project, only="open") == ({**first, "open": 2}, set(WAYS[1:4]))
    assert "levels/ changed: random (2)" in zoo("run", "zoo.yaml").stderr
    assert finals(project) == ({**first, **dict.fromkeys(WAYS[:4], 2)}, set())

    elsewhere = project.parent / "elsewhere"
    finals(project, out=elsewhere)  # where the new data is the first edition
    assert len(api.load(project.parent / "results/zoo", elsewhere).runs) == 12

    write("1", "prize.txt")  # and the first runs count again
    assert reasons(project) == []
    finals(project)
    merged = api.load(project.parent / "results/zoo", elsewhere)
    assert (len(merged.runs), "edition of its data" in merged.board.notes[0]) == (14, True)
    write("3", "import.txt")
    assert reasons(project)[-1] == "import.txt changed: random (2)"
    assert len(reasons(project)) == len(WAYS)


AGENT = """
    import zoo
    from rules import ACTION

    class Fixed(zoo.Agent):
        def __init__(self, task, rng, rate: float = 0.5): ...
        def act(self, observation): return ACTION
        def decide(self, observation, rng): return ACTION
"""


def file(steps=1, **settings):
    agents = [{"Fixed": settings}, "random"]
    matchup = {"env": "CliffWalking-v1", "max_episode_steps": 1, **QUICK, "agents": agents}
    return {
        "seeds": 2,
        "plugins": "fixed.py",
        "matchups": {"a": {**matchup, "steps": steps}, "b": {**matchup, "steps": 7}},
    }


def test_code_settings_and_libraries_are_named_and_pruning_drops_only_the_superseded(
    write, zoo, exported, tmp_path
):
    write(AGENT, "fixed.py")
    write("ACTION = 0", "rules.py")
    path = write(file())
    finals(path)
    assert reasons(write(file(rate=0.1)), only=["a"]) == ["'rate' changed: Fixed (2)"]
    assert reasons(write(file(steps=2))) == ["'steps' changed: Fixed (2), random (2)"]
    assert finals(path, only="b")[1] == {"a"}
    assert "'steps' changed" in zoo("leaderboard", "results/zoo").stdout

    write(file())
    write(
        "Metadata-Version: 2.1\nName: gymnasium\nVersion: 9", "site/gymnasium-9.dist-info/METADATA"
    )
    upgraded = zoo("run", "zoo.yaml", "--dry-run", PYTHONPATH=str(tmp_path / "site")).stdout
    assert " to 9: Fixed (2), random (2)" in upgraded

    write("ACTION = 1", "rules.py")
    assert reasons(path) == ["rules.py changed: Fixed (2)"] * 2
    assert reasons(path, keep_stale=True) == ["kept, though rules.py changed: Fixed"] * 2
    finals(path)
    before = exported()
    assert {record["final"] for record in before if record["agent"] == "Fixed"} == {-100}
    assert "Would delete 4 runs" in zoo("prune", "results/zoo", "--dry-run").stdout
    assert "Deleted 4 runs" in zoo("prune", "results/zoo").stdout
    assert (exported(), reasons(path)) == (before, [])
    write("ACTION = 0", "rules.py")
    assert reasons(path) == ["rules.py changed: Fixed (2)"] * 2


def test_a_file_that_a_library_caches_counts_for_every_run_that_may_use_it(write, monkeypatch):
    library = """
        import functools, pathlib

        @functools.cache
        def load(name="default"):
            return int((pathlib.Path(__file__).parent / f"{name}.txt").read_text())
    """
    monkeypatch.syspath_prepend(write(library, "site/loader.py").parent)
    agent = AGENT.replace("from rules import ACTION", "import loader")
    agent = agent.replace("rate: float = 0.5): ...", "name=''): self.name = name")
    write(agent.replace("ACTION", "loader.load() + loader.load(self.name)"), "project/fixed.py")
    for name in ("default", "left", "right"):
        write("0", f"site/{name}.txt")
    content = file(name="left")
    content["matchups"]["b"]["agents"] = [{"Fixed": {"name": "right"}}]
    path = write(content, "project/zoo.yaml")
    finals(path)
    write("1", "site/left.txt")
    assert reasons(path) == ["../site/left.txt changed: Fixed (2)"]
    write("1", "site/default.txt")
    assert len(reasons(path)) == 2


def test_data_that_changes_during_the_command_marks_its_row(write):
    editing = """
        import pathlib, zoo

        class Fixed(zoo.Agent):
            def act(self, observation):
                path = pathlib.Path(__file__).with_name("n")
                path.write_text(path.read_text() + "1")
                return 0

            def decide(self, observation, rng): return 0
    """
    write(editing, "fixed.py")
    write("", "n")
    runs = api.run(write(file()), workers=1, only="a", quiet=True).runs
    assert set(runs[runs.agent == "Fixed"].stale) == {"n changed during the command"}


def test_shards_merge_into_the_unsharded_board(write, zoo, exported, tmp_path):
    matchup = {"env": "FrozenLake-v1", "steps": 2000, "agents": ["q-learning", "sarsa"]}
    path = write({"seeds": 5, "baseline": "random", "matchups": {"m": matchup}})
    whole = api.run(path, workers=1, quiet=True)
    zoo("run", "zoo.yaml", "--shard", "0/2", "--workers", 1)
    first = api.run(path, shard="1/2", workers=1, quiet=True)
    shards = [tmp_path / f"results/zoo-{i}-of-2" for i in (1, 2)]
    assert len(first.runs) + len(api.load(shards[1]).runs) == 15
    assert 6 <= len(first.runs) <= 9
    columns = ["agent", "seed", "final", "auc", "online"]
    assert api.load(*shards).runs[columns].equals(whole.runs[columns])


@pytest.mark.parametrize("text", ["3/2", "1/0", "1", "a/b", "-1/2"])
def test_a_malformed_shard_is_refused(text):
    with pytest.raises(BadInput, match="I/N"):
        Shard.parse(text)
