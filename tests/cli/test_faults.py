"""Runs that go wrong, through the real command."""

import json
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import zoo as api

PLUGIN = """
    import ctypes, os, pathlib, random, sys, time
    import numpy as np
    import zoo

    class Moody(zoo.Agent):
        steps = []  # on the class: it must not reach the next run

        def __init__(self, task, rng, mood: str = "fine"):
            self.mood = mood

        def act(self, observation):
            self.steps.append(0)
            if self.mood == "raises" and not pathlib.Path("mended").exists():
                raise RuntimeError("no luck")
            if self.mood == "exits":
                os._exit(7)
            if self.mood == "hangs":
                pathlib.Path("hanging").touch()
                time.sleep(600)
            if self.mood == "dawdles":
                time.sleep(0.3)
            if self.mood == "crashes":
                ctypes.string_at(0)
            if self.mood == "hoards":
                bytearray(2**62)
            if self.mood == "meddles":
                os.chdir("/")
                sys.stdout = sys.stderr = None
                raise KeyboardInterrupt
            if self.mood == "edits":
                pathlib.Path(__file__).write_text("raise RuntimeError('edited')")
            if len(self.steps) == 1:
                print("chatter", random.random(), np.random.random())
            return 0

        def decide(self, observation, rng):
            return 0

    @zoo.hookimpl
    def zoo_agents():
        return {"moody": Moody}
"""


def file(moods, **settings):
    agents = [{mood: {"use": "moody", "mood": mood}} for mood in moods]
    matchup = {"env": "FrozenLake-v1", "steps": 5, "agents": agents, **settings}
    return {"plugins": ["moody.py"], "matchups": {"m": matchup}}


def records(zoo):
    return json.loads(zoo("export", "results/zoo").stdout)


def test_a_bad_run_fails_alone_is_shown_and_is_tried_again(zoo, write, tmp_path):
    write(PLUGIN, "moody.py")
    moods = ["raises", "exits", "hangs", "crashes", "hoards", "meddles", "fine"]
    write(file(moods, seeds=1, timeout=2))
    printed = zoo("run", "zoo.yaml", status=1).stdout
    found = {record["agent"]: record for record in records(zoo)}
    assert {agent: record["error"] for agent, record in found.items()} == {
        "raises": "RuntimeError: no luck",
        "exits": "its process exited with status 7",
        "hangs": "timed out after 2 s",
        "crashes": "its process died of SIGSEGV",
        "hoards": "MemoryError",
        "meddles": "KeyboardInterrupt",
        "fine": None,
    }
    assert ("no luck" in printed, "chatter" in printed) == (True, False)
    for agent in ("raises", "hangs", "crashes", "meddles"):
        assert "in act" in (tmp_path / "results/zoo" / found[agent]["log"]).read_text()

    write("", "mended")
    write(file(["raises", "fine"], seeds=1))
    assert "Trained 1 run " in zoo("run", "zoo.yaml").stderr


def test_each_run_gets_the_plugin_afresh_as_it_was_at_launch_and_seeded(zoo, write, tmp_path):
    write(PLUGIN, "moody.py")
    write(file(["edits", "fine"], seeds=2))
    zoo("run", "zoo.yaml", "--workers", 1)
    logs = [(tmp_path / "results/zoo" / record["log"]).read_text() for record in records(zoo)]
    assert all(log.startswith("chatter") for log in logs)
    assert logs[0] != logs[1]
    assert logs[:2] == logs[2:]


def test_a_run_that_takes_no_step_is_hung_but_a_slow_one_is_not(zoo, write, tmp_path):
    write(PLUGIN, "moody.py")
    settings = {"seeds": 1, "evaluations": 1, "patience": 2}
    content = file(["hangs", "dawdles"], steps=12, **settings)
    compiled = {"env": "FrozenLake-v1", "steps": 1e8, "agents": ["q-learning"], **settings}
    write({**content, "matchups": {**content["matchups"], "compiled": compiled}})
    zoo("run", "zoo.yaml", status=1)
    hung, *slow = records(zoo)
    assert hung["error"].startswith("it hung: no step in 2 s")
    assert [each["error"] for each in slow] == [None, None]
    assert "in act" in (tmp_path / "results/zoo" / hung["log"]).read_text()


def test_a_run_that_uses_up_the_memory_is_ended(write, tmp_path, monkeypatch):
    write(PLUGIN, "moody.py")
    monkeypatch.chdir(tmp_path)

    def memory():
        """Scarce for one look, once the run has begun."""
        if scarce := Path("hanging").exists():
            Path("hanging").unlink()
        return SimpleNamespace(total=1e8, available=0 if scarce else 1e8)

    monkeypatch.setattr(psutil, "virtual_memory", memory)
    with pytest.warns(UserWarning, match="1 of the runs failed"):
        runs = api.run(write(file(["fine", "hangs"], seeds=1)), workers=1, quiet=True).runs
    assert list(runs.status) == ["ok", "failed"]
    assert runs.error[1].startswith("it ran out of memory")


def test_a_matchup_that_always_fails_stops_early_and_goes_on_from_there(zoo, write):
    write(PLUGIN, "moody.py")
    write(file(["raises"], seeds=500))
    for tried in (5, 10):
        done = zoo("run", "zoo.yaml", "--workers", 1, status=1)
        assert "Stopped 'm' early, as every run failed alike: RuntimeError: no luck" in done.stderr
        assert [record["seed"] for record in records(zoo)] == list(range(tried))


SLOPPY = """
    import gymnasium, numpy as np, zoo

    AT_IMPORT = np.random.random()

    class Lottery(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1000)
        made = []

        def __init__(self):
            self.made.append(0)
            self.prize = self.np_random.random()

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, self.prize + AT_IMPORT, True, False, {}

    class Unseeded(Lottery):
        def step(self, action):
            return 0, np.random.default_rng().random(), True, False, {}

    if "Lottery-v0" not in gymnasium.registry:
        gymnasium.register("Lottery-v0", Lottery)
        gymnasium.register("Unseeded-v0", Unseeded)

    def drawing(env):
        print(np.random.random(), len(env.unwrapped.made))
        return env

    class Sampler(zoo.Agent):
        def __init__(self, task, rng):
            print(task.action_space.sample(), task.observation_space.sample())

        def act(self, observation): return 0
        def decide(self, observation, rng): return 0

    @zoo.compiled
    class Shrinking(Sampler):
        size = 1

        def learn(self, step):
            self.size *= 0.5

    @zoo.hookimpl
    def zoo_agents():
        return {"sampler": Sampler, "shrinking": Shrinking}
"""


def sloppy(seeds, **matchup):
    matchup = {"env": "Lottery-v0", "steps": 3, "agents": ["sampler"], **matchup}
    return {"plugins": ["sloppy.py"], "seeds": seeds, "matchups": {"m": matchup}}


def test_global_random_generators_are_seeded_whatever_ran_before(zoo, write, tmp_path):
    write(SLOPPY, "sloppy.py")
    found = []
    for out, seeds in (("second", [0, 1]), ("alone", [1])):
        write(sloppy(seeds, wrappers=["sloppy.drawing"]))
        zoo("run", "zoo.yaml", "--workers", 1, "--out", out)
        record = json.loads(zoo("export", out).stdout)[-1]
        assert record["final"] == pytest.approx(record["online"])  # one world for both
        found.append((record["final"], (tmp_path / out / record["log"]).read_text()))
    assert found[0] == found[1]


def test_an_environment_that_ignores_its_seed_is_pointed_out(zoo, write):
    write(SLOPPY, "sloppy.py")
    write(sloppy(1, env="Unseeded-v0"))
    assert "differs between runs with one seed" in zoo("run", "zoo.yaml", "--dry-run").stderr


def test_a_compile_error_shows_its_cause_and_line(zoo, write):
    write(SLOPPY, "sloppy.py")
    write(sloppy(1, env="FrozenLake-v1", agents=["shrinking"]))
    line = SLOPPY.splitlines().index("            self.size *= 0.5")
    printed = zoo("run", "zoo.yaml", status=1).stdout
    assert f"(sloppy.py, line {line}): 'size' starts as int64" in printed
