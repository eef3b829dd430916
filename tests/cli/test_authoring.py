"""`zoo new`, `zoo check`, `zoo schema`, `zoo init` and completion."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from zoo.cli.app import app
from zoo.interface.errors import BadInput
from zoo.planning.plan import load_plan

EXAMPLES = Path(__file__).parents[2] / "examples"

CARELESS = """
    from collections.abc import Callable
    import numpy as np
    import zoo

    print("chatter")

    class Careless(zoo.Agent):
        def __init__(self, task, rng, own: bool = True, rate: float = 1.0, f: Callable = abs):
            self.rng, self.n = np.random.default_rng() if own else rng, task.n_actions
            assert rate < 2

        learns = False
        def act(self, observation): return self.rng.integers(self.n)
        def decide(self, observation, rng): return 0

    @zoo.hookimpl
    def zoo_agents():
        return {"careless": Careless}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The command, in this process and in the test's folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **environment: CliRunner().invoke(
        app, arguments, env=environment, catch_exceptions=False, prog_name="zoo"
    )


def test_new_packages_and_the_examples_install_pass_their_tests_and_are_listed(here, zoo, tmp_path):
    here("new", "agent", "My_agent2")
    here("new", "env", "maze-v3")
    folders = [tmp_path / "My_agent2", tmp_path / "maze-v3"]
    folders += [file.parent for file in EXAMPLES.glob("*/pyproject.toml")]
    site = tmp_path / "site"
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # With no index, so a dependency on zoo's own distribution would fail.
    python("pip", "install", "--no-index", "--no-build-isolation", "--target", site, *folders)
    assert "5 passed" in python("pytest", "-p", "no:cacheprovider", *folders)
    listed = set(zoo("list", PYTHONPATH=path).stdout.split())
    assert {"My_agent2", "maze-v3", "ucb-q", "RiverSwim-v0"} <= listed
    for folder in folders[:2]:
        zoo("run", folder / "zoo.yaml", "--dry-run", PYTHONPATH=path)


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("agent", "../up", "zoo new agent up`"),
        ("agent", "2 step", "zoo new agent my-2-step`"),
        ("env", "", "zoo new env my-env`"),
        ("agent", "naïve", "cannot name a package"),
        ("agent", "a" * 300, "cannot name a package"),
        ("agent", "kept", "exists already"),
        ("agent", "Q-Learning", "an installed agent"),
        ("env", "CartPole", "CartPole-v0 is registered"),
        ("agent", "class", "keyword"),
        ("env", "json", "a module 'json'"),
        ("agent", "zoo-dqn", "a module 'zoo_dqn'"),
        ("agent", "PyYAML", "would replace the package"),
    ],
)
def test_new_refuses_a_name_and_writes_nothing(here, tmp_path, kind, name, message):
    (tmp_path / "kept").mkdir()
    with pytest.raises(BadInput, match=message):
        here("new", kind, name)
    assert [path.name for path in tmp_path.rglob("*")] == ["kept"]


def test_a_package_can_take_the_name_of_the_file_that_it_grows_from(here, write, tmp_path):
    write(CARELESS, "mine.py")
    here("new", "agent", "mine")
    assert (tmp_path / "mine/src/mine/__init__.py").is_file()


def test_check_exits_with_1_and_a_fix_on_a_fault(here, write):
    arguments = ("check", "careless", "--plugin", str(write(CARELESS, "careless.py")))
    failed = here(*arguments)
    assert (failed.exit_code, "chatter" in failed.stdout) == (1, False)
    assert "Fix: Draw only from" in failed.stdout
    assert here(*arguments, "--set", "own=false", "--set", "rate=1e-3").exit_code == 0
    with pytest.raises(BadInput, match="NAME=VALUE"):
        here(*arguments, "--set", "own")


def test_schema_and_describe_take_a_local_plugin(here, write):
    plugin = str(write(CARELESS, "careless.py"))
    assert '"rate"' in json.dumps(json.loads(here("schema", "--plugin", plugin).stdout))
    assert "anything" in here("describe", "careless", "--plugin", plugin).stdout


def test_init_wires_up_the_schema_and_replaces_none(here, tmp_path):
    here("init")
    modeline = (tmp_path / "zoo.yaml").read_text().splitlines()[0]
    schema = tmp_path / modeline.removeprefix("# yaml-language-server: $schema=")
    assert schema.read_text() == here("schema").stdout
    schema.write_text("mine")
    assert here("init", "second.yaml").exit_code == 0
    assert schema.read_text() == "mine"


def test_names_complete_in_bash_and_zsh(zoo):
    bash = zoo(_ZOO_COMPLETE="complete_bash", COMP_WORDS="zoo check sb3-", COMP_CWORD="2")
    assert bash.stdout.split() == ["sb3-a2c", "sb3-dqn", "sb3-ppo"]
    zsh = zoo(_ZOO_COMPLETE="complete_zsh", _TYPER_COMPLETE_ARGS="zoo describe zoo/Gr")
    assert "zoo/GridWorld-v0" in zsh.stdout


def test_list_shows_what_a_plugin_only_registers(here, write):
    plugin = write("import gymnasium\ngymnasium.register('Bare-v0', 'bare:Bare')", "bare.py")
    assert "Bare-v0" in here("list", "--plugin", str(plugin)).stdout


def cells(output, parameter):
    return next(line.split() for line in output.splitlines() if line.split()[:1] == [parameter])


def test_describe_marks_the_defaults_that_depend_on_the_task(here):
    shown = here("describe", "dqn").stdout
    assert [cells(shown, name)[1] for name in ("layer_norm", "tau")] == ["fitted", "1.0"]


@pytest.mark.parametrize(("agent", "env"), [("dqn", "CartPole-v1"), ("sb3-dqn", "Taxi-v4")])
def test_describe_shows_the_values_that_a_run_gets(here, write, agent, env):
    matchup = {"env": env, "steps": 40_000, "agents": [{agent: {"tau": 0.5}}]}
    params = load_plan(write({"matchups": {"m": matchup}})).matchups[0].entries[0].params
    shown = here("describe", agent, "--env", env, "--steps", "40000", "--set", "tau=0.5").stdout
    assert cells(shown, "tau")[1:] == ["0.5", "given"]
    assert cells(shown, "learning_rate")[1:] == [str(params["learning_rate"]), "fitted"]
    assert cells(shown, "device")[1:] == ["cpu", "default"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--env Taxi-v4", "both --env and --steps"),
        ("--env Pendulum-v1 --steps 9", "'sarsa' cannot play Pendulum-v1: it needs finite actions"),
        ("--env Taxi-v4 --steps 9 --set alfa=1", "sarsa has no parameter 'alfa'"),
    ],
)
def test_describe_says_why_it_has_no_values(zoo, options, message):
    assert message in zoo("describe", "sarsa", *options.split(), status=2).stderr
