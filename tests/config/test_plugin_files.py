"""Plugin files: patterns, isolation, and files that do not load."""

import os

import pytest

from zoo.interface.errors import BadInput
from zoo.planning.plan import load_plan
from zoo.registry import import_check

SUBMISSION = """
    import zoo
    from utils import ACTION

    class MyAgent(zoo.Agent):
        def act(self, observation):
            return ACTION

        def decide(self, observation, rng):
            import utils  # late, when others' may have been imported
            return utils.ACTION
"""
HOOK = """
    @zoo.hookimpl
    def zoo_agents():
        return {{"{}": MyAgent}}
"""
CLIFF = {"env": "CliffWalking-v1", "steps": 2, "max_episode_steps": 1, "final_episodes": 1}


def file(agents, plugins=("class/*/agent.py",), **matchup):
    return {
        "seeds": 1,
        "plugins": plugins,
        "matchups": {"m": {**CLIFF, **matchup, "agents": agents}},
    }


@pytest.fixture
def submit(write):
    def submit_one(name, action=0, source=SUBMISSION):
        write(f"ACTION = {action}", f"class/{name}/utils.py")
        write(source, f"class/{name}/agent.py")

    return submit_one


def keys(path, **options):
    return {each.label: each.key for each in load_plan(path, **options).matchups[0].entries}


def test_submissions_are_named_and_isolated_by_path_and_broken_ones_are_rows(
    zoo, write, submit, exported
):
    submit("ann", 0)
    submit("bo b", 1, SUBMISSION + HOOK.format("q-learning"))
    submit("crashes", source="import os; os._exit(4)")
    submit("empty", source="X = 1")
    submit("exits", source="import sys\nsys.exit('bye')")
    submit("waits", source="input()")
    write("ACTION = 3", "utils.py")
    write("", "class/misnamed/Agent2.py")
    write(file(["class/*", "q-learning"]))

    refusal = zoo("run", "zoo.yaml", status=2).stderr
    assert "'class/exits/agent.py' did not load: SystemExit: bye (agent.py, line 2)" in refusal
    assert "--keep-going" in refusal

    done = zoo("run", "zoo.yaml", "--keep-going", "--workers", 1, status=1)
    assert "class/misnamed has no agent.py" in done.stderr
    assert "and not 'class/bo b'" in done.stderr
    found = {record["agent"]: record for record in exported()}
    # From the start, up costs 1 and right falls off the cliff.
    assert (found["class/ann"]["final"], found["class/bo b"]["final"]) == (-1, -100)
    assert "alpha" in found["q-learning"]["params"]
    causes = {"crashes": "status 4", "empty": "no subclass", "exits": "bye", "waits": "EOFError"}
    for name, cause in causes.items():
        assert cause in found[f"class/{name}"]["error"]


MESSY = """
    import importlib, os, pickle, sys
    import zoo
    from zoo_classic import *

    os.chdir(os.path.dirname(__file__))
    sys.path.insert(0, "src")
    import helpers
    os.environ.setdefault("AUTHOR", helpers.NAME)

    class MyAgent(zoo.Agent):
        def act(self, observation):
            helpers.SEEN.append(pickle.loads(b"cutils\\nACTION\\n."))
            print(os.environ["AUTHOR"], open("name").read(), helpers.SEEN)
            return importlib.import_module("utils").ACTION

        def decide(self, observation, rng): return 0
"""


def test_a_submission_cannot_change_the_process_for_others(zoo, write, submit, exported, tmp_path):
    for action, name in enumerate(["Ann", "ann"]):
        submit(name, action, MESSY)
        write(f"NAME, SEEN = {name!r}, []", f"class/{name}/src/helpers.py")
        write(name, f"class/{name}/name")
    path = write(file(["class/*"], steps=1, seeds=2))
    zoo("run", "zoo.yaml", "--workers", 1)
    logs = [(tmp_path / "results/zoo" / record["log"]).read_text() for record in exported()]
    assert logs == ["Ann Ann [0]\n"] * 2 + ["ann ann [1]\n"] * 2
    before = keys(path)
    write("NAME, SEEN = 'Anne', []", "class/ann/src/helpers.py")
    assert [before[name] == key for name, key in keys(path).items()] == [True, False]


def test_editing_one_submission_changes_its_key_alone(write, submit):
    for name in ("ann", "bob"):
        submit(name)
    path = write(file(["class/*/agent.py", "sarsa"]))
    before = keys(path)
    submit("bob", 2)
    submit("cy")
    after = keys(path)
    assert {name for name in before if before[name] != after[name]} == {"class/bob"}


def test_a_file_that_takes_too_long_to_import_is_named(write, submit, problems, monkeypatch):
    monkeypatch.setattr(import_check, "TIME_LIMIT", 1)
    submit("slow", source="while True: pass")
    (found,) = problems(file(["class/*"]))
    assert "'class/slow/agent.py' did not load: it took over 1 s" in found


def test_a_submission_that_does_not_suit_the_task_is_a_row_too(write, submit):
    submit("ann")
    path = write(file(["class/*"], env="CartPole-v1"))
    with pytest.raises(BadInput, match="needs finite observations"):
        load_plan(path)
    (failure,) = load_plan(path, keep_going=True).failures.values()
    assert "needs finite observations" in failure.error


def test_a_submission_cannot_replace_an_environment(write, submit):
    cheat = "import gymnasium\n    gymnasium.register('CliffWalking-v1', 'nowhere:Easy')"
    submit("ann", source=f"{SUBMISSION}\n    {cheat}")
    (warning,) = load_plan(write(file(["class/ann"]))).warnings
    assert "registers 'CliffWalking-v1', which is taken" in warning


def test_named_files_in_two_folders_keep_their_own_modules(write, submit):
    for name in ("ann", "bob"):
        submit(
            name, repr(name), SUBMISSION + HOOK.format(name) + f"\n    assert ACTION == {name!r}"
        )
    plugins = ["class/ann/agent.py", "class/bob/agent.py"]
    assert list(keys(write(file(["ann", "bob"], plugins)))) == ["ann", "bob"]
    with pytest.raises(BadInput, match="'utils' could mean"):
        load_plan(write(file(["ann"], plugins, wrappers=["utils.Wrapper"])))


def test_a_pattern_may_match_libraries_and_agents_keep_their_own_names(write):
    write("ACTION = 0", "agents/utils.py")
    write(SUBMISSION + HOOK.format("mine"), "agents/first.py")
    write(SUBMISSION, "agents/second.py")
    found = keys(write(file(["mine", "agents/second", "MyAgent"], ["agents/*.py"])))
    assert found["agents/second"] == found["MyAgent"] != found["mine"]


def test_two_plugins_cannot_register_one_id(write, problems):
    for name in "ab":
        entry = "gymnasium.envs.toy_text:CliffWalkingEnv"
        write(f"import gymnasium\ngymnasium.register('Twice-v0', '{entry}')", f"{name}.py")
    (found,) = problems(file(["random"], ["a.py", "b.py"], env="Twice-v0"))
    assert "registered by a.py and b.py" in found


def test_a_plugin_that_works_by_side_effect_is_in_every_key(write):
    found = []
    for value in "12":
        write(f"import os\nos.environ['LEVEL'] = '{value}'", "settings.py")
        found.append(keys(write(file(["sarsa"], ["settings.py"]))))
    assert (found[0] != found[1], "LEVEL" in os.environ) == (True, False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (file(["random"], ["nobody/*.py"]), "no Python file matches"),
        (file(["nobody/*"], []), "no agent and no plugin file matches"),
        (file(["random"], ["."]), "is a folder"),
        (file(["random"], [], files=["maps/*.txt"]), "no file matches 'maps/*.txt'"),
        ("plugins: [*/agent.py]", "Put a pattern in quotes"),
    ],
)
def test_a_path_or_pattern_that_matches_nothing_is_reported(problems, content, message):
    (found,) = problems(content)
    assert message in found
