"""Runs that go wrong, through the real command."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

PLUGIN = """
    import os, pathlib, random, time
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
                time.sleep(600)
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
    write(file(["raises", "exits", "hangs", "fine"], seeds=1, timeout=2))
    printed = zoo("run", "zoo.yaml", status=1).stdout
    found = {record["agent"]: record for record in records(zoo)}
    assert {agent: record["error"] for agent, record in found.items()} == {
        "raises": "RuntimeError: no luck",
        "exits": "its process exited with status 7",
        "hangs": "timed out after 2 s",
        "fine": None,
    }
    assert ("no luck" in printed, "chatter" in printed) == (True, False)
    for agent in ("raises", "hangs"):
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


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_an_interruption_keeps_finished_runs_and_leaves_no_worker(
    zoo, write, tmp_path, stop, status
):
    write("""
        seeds: 2
        matchups:
          short: {env: FrozenLake-v1, steps: 100, agents: [q-learning]}
          endless: {env: FrozenLake-v1, steps: 1e12, agents: [q-learning]}
    """)
    command = [sys.executable, "-m", "zoo", "run", "zoo.yaml"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, text=True, **pipes)
    try:
        assert process.stdout.readline().startswith("short")
        time.sleep(0.5)  # for the workers to get into compiled code
        process.send_signal(getattr(signal, stop))
        errors = process.communicate(timeout=30)[1]  # the pipes close when the last worker goes
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert (process.returncode, "Traceback" in errors) == (status, False)
    assert [record["matchup"] for record in records(zoo)] == ["short", "short"]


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


def test_careless_randomness_is_seeded_too_whatever_ran_before(zoo, write, tmp_path):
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
