import pytest

from zoo.planning.plan import load_plan
from zoo.registry import plugins

AGENT = """
    import zoo

    class Mine(zoo.Agent):
        def __init__(self, task, rng, rate: "float" = 1, *, needed: int): ...
        def act(self, observation): return 0
        def decide(self, observation, rng): return 0

    @zoo.hookimpl
    def zoo_agents():
        return {"mine": Mine}
"""


def file(*plugins, agent=None):
    agents = [agent or {"mine": {"needed": 1}}]
    return {"plugins": plugins, "matchups": {"m": {"env": "Taxi-v4", "steps": 1, "agents": agents}}}


@pytest.mark.parametrize("name", ["mine.py", "random.py", "in a folder/my-agent.py"])
def test_a_local_plugin_can_have_any_file_name(write, name):
    write(AGENT, name)
    (entry,) = load_plan(write(file(name))).matchups[0].entries
    assert repr(entry.params) == "{'rate': 1.0, 'needed': 1}"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import zoo", "import zoo\n    1 / 0", "division by zero (mine.py, line 2)"),
        ("import zoo", "raise SystemExit(3)", "SystemExit"),
        ("import zoo", "import (", "SyntaxError"),
        ("def zoo_agents", "def zoo_agent", "Did you mean 'zoo_agents'?"),
        ("@zoo.hookimpl", "", "needs the decorator"),
        ("(zoo.Agent)", "", "subclass of zoo.Agent"),
        ("def decide", "def deside", "'probabilities' or 'decide'"),
        ('"mine": Mine', '"mine": Mine, "Mine": Mine', "Rename or remove one"),
        ("task, rng, rate", "task, rate", "starts with (self, task, rng)"),
        ('"float"', '"Unheard"', "annotation cannot be read"),
        ("def act(", "def update(self): ...\n        def act(", "no 'learn'"),
        ("def act(", "action_forms = (zoo.Form.RAW)\n        def act(", "needs a tuple"),
        ("needed: int", "needed: int, more: int", "needs the parameter 'more'"),
    ],
)
def test_a_faulty_local_plugin_is_reported(write, problems, old, new, message):
    write(AGENT.replace(old, new), "mine.py")
    (found,) = problems(file("mine.py"))
    assert message in found


def test_a_parameter_can_be_declared_by_a_pydantic_field(write, problems):
    write(AGENT.replace("= 1,", "= __import__('pydantic').Field(0.5, le=1),"), "mine.py")
    assert load_plan(write(file("mine.py"))).matchups[0].entries[0].params["rate"] == 0.5
    (found,) = problems(file("mine.py", agent={"mine": {"needed": 1, "rate": 2}}))
    assert "less than or equal to 1" in found


def test_a_name_clash_is_never_settled_silently(write, problems):
    write(AGENT.replace('"mine"', '"sarsa"'), "mine.py")
    chosen = load_plan(write(file("mine.py", agent="zoo_classic:sarsa")))
    assert "alpha" in chosen.matchups[0].entries[0].params
    (found,) = problems(file("mine.py", agent="sarsa"))
    assert "zoo_classic (rl-agent-zoo) and mine.py" in found


def test_a_broken_installed_plugin_leaves_the_rest_working(monkeypatch):
    broken = (plugins.Plugin("aaa", "broken-package"), lambda: 1 / 0)
    monkeypatch.setattr(plugins, "entry_points", [broken, *plugins.entry_points()].copy)
    found = plugins.Registry()
    assert found.agent("dqn").plugin.package == "rl-agent-zoo"
    assert found.warnings == [
        "the plugin aaa (broken-package) did not load: ZeroDivisionError: division by zero"
    ]
