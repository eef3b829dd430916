import json
import os
import subprocess
import sys
import textwrap
from unittest import mock

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import HealthCheck, settings

from zoo import Task
from zoo.engine.run import run
from zoo.engine.stand_ins.selection import StandInCache
from zoo.interface.errors import BadInput
from zoo.planning.plan import load_plan
from zoo.registry.plugins import Registry

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_configure(config):
    """The tests keep to their own compile cache, and to one thread a process."""
    os.environ["ZOO_CACHE_DIR"] = str(config.rootpath / ".pytest_cache" / "compiled")
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # they start hundreds of interpreters


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def task():
    def make(observations=3, actions=2, steps=1000, limit=100):
        if isinstance(observations, int):
            observations = spaces.Discrete(observations)
        return Task(observations, spaces.Discrete(actions), steps, None, limit)

    return make


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="zoo.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)
        return path

    return write_file


@pytest.fixture
def problems(write):
    """The lines with which a file is refused."""

    def refuse(content):
        path = write(content)
        with pytest.raises(BadInput) as refusal:
            load_plan(path)
        return [line.removeprefix(f"{path}:") for line in str(refusal.value).splitlines()]

    return refuse


@pytest.fixture(scope="session")
def stand_in_cache():
    return StandInCache(Registry())


@pytest.fixture
def train(write, stand_in_cache):
    """Checks a matchup and runs one agent, in this process. Returns a result for each seed.

    `agent` is an entry of a matchup file; other keywords are the matchup's.
    """

    def train_agent(agent, env, seeds=1, engine="auto", plugin=None, **matchup):
        file = {"seeds": seeds, "matchups": {"m": {"env": env, "agents": [agent], **matchup}}}
        if plugin:
            file["plugins"] = [write(plugin, "plugin.py").name]
        with mock.patch("zoo.planning.env_check_process.is_harmless", return_value=True):
            plan = load_plan(write(file))
        spec = plan.specs[plan.matchups[0].entries[0].key]
        with plan.local.importable():
            place = stand_in_cache
            if plugin:
                place = StandInCache(Registry())
                place.registry.add_local("plugin", "plugin.py")
            return [run(place, spec, seed, engine)[0] for seed in plan.matchups[0].seeds]

    return train_agent


@pytest.fixture
def zoo(tmp_path):
    """The real command, in the test's folder."""

    def command(*arguments, status=0, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "zoo", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "COLUMNS": "100", **environment},
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return command


@pytest.fixture
def exported(zoo):
    return lambda folder="results/zoo": json.loads(zoo("export", folder).stdout)
