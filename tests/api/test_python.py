import json
import subprocess
import sys

import gymnasium
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import zoo as api
from zoo.importing.serialisation import pack

LAKE = {"env": "FrozenLake-v1", "env_kwargs": {"is_slippery": False}, "steps": 20_000}


def played(policy, env, seed=0):
    policy.reset()
    (observation, _), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, over = total + reward, terminated or truncated
    return total


def test_a_mapping_gives_frames_a_board_and_policies_and_shares_runs_with_the_command(
    zoo, write, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    agents = ["q-learning", "value-iteration", {"<b>": {"use": "random"}}]
    mapping = {"seeds": 3, "matchups": {"lake": {**LAKE, "agents": agents}}}
    results = api.run(mapping, workers=1)
    assert list(results.runs.groupby("agent").size()) == [3, 3, 3]
    assert results.curves.query("agent == 'q-learning'").steps.max() == 20_000
    assert ("&lt;b&gt;" in results._repr_html_(), "<b>" in repr(results)) == (True, True)
    for agent in ("q-learning", "value-iteration"):
        policy = results.policy("lake", agent, seed=1)
        assert played(policy, gymnasium.make("FrozenLake-v1", is_slippery=False)) == 1
        assert [reward for *_, reward in policy.episode()] == [0] * 6 + [1]

    with pytest.raises(api.BadInput, match="made from a mapping"):
        api.load("results/python").policy("lake", "q-learning")
    write(mapping)
    assert "Nothing to train" in zoo("run", "zoo.yaml", "--out", "results/python").stderr
    assert api.load("results/python").policy("lake", "q-learning")(14) == 2
    write({"matchups": {"lake": {**LAKE, "steps": 5, "agents": agents}}})
    with pytest.raises(api.BadInput, match="have changed since"):
        api.load("results/python").policy("lake", "q-learning")


def test_a_loaded_policy_takes_raw_observations_through_its_wrappers(tmp_path):
    wrappers = gymnasium.wrappers
    stack = [wrappers.NormalizeObservation, {wrappers.FrameStackObservation: {"stack_size": 2}}]

    class Spy(api.Agent):
        observation_forms = (api.Form.VECTOR,)

        def act(self, observation):
            return 0

        def decide(self, observation, rng):
            self.seen = observation
            return 1

    class Flipped(gymnasium.ActionWrapper):
        def action(self, action):
            return 1 - action

    matchup = {"env": "CartPole-v1", "steps": 500, "wrappers": [*stack, Flipped], "agents": [Spy]}
    mapping = {"seeds": 1, "matchups": {"m": {**matchup, "evaluations": 1, "final_episodes": 1}}}
    policy = api.run(mapping, out=tmp_path, workers=1, quiet=True).policy("m", "Spy")
    assert policy(np.zeros(4, np.float32)) == 0
    first = policy.agent.seen[4:]
    assert first[1] < -1  # always pushed one way, the cart's mean velocity was far from 0
    policy(np.ones(4, np.float32))
    assert np.array_equal(policy.agent.seen[:4], first)


CELL = """
from __future__ import annotations
from typing import Annotated
import gymnasium, numpy as np, zoo
from pydantic import Field

PRIZES = np.array([0.0, {prize}])

class Arms(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {{}}
    def step(self, action): return 0, PRIZES[action], True, False, {{}}

gymnasium.register("Arms-v0", Arms, max_episode_steps=1)

@zoo.compiled
def last(n): return n - 1

@zoo.compiled
class DQN(zoo.Agent):
    def __init__(self, task, rng, rate: Annotated[float, Field(gt=0)] = 1): self.n = task.n_actions
    def act(self, observation): return last(self.n)
    def decide(self, observation, rng): return last(self.n)

class Hoarder(zoo.Agent):
    def act(self, observation):
        {comment}
        type(self).count = getattr(self, "count", 0) + 1
        return 0
    def decide(self, observation, rng): return int(self.count == 3)

scaled = {{gymnasium.wrappers.TransformReward: {{"func": lambda reward: -reward}}}}
short = {{"steps": 3, "evaluations": 1, "final_episodes": 1}}
results = zoo.run({{"seeds": 3, "matchups": {{
    "id": {{"env": "Arms-v0", "agents": [DQN, "mine"], **short}},
    "class": {{"env": Arms, "agents": [{{Hoarder: {{"wrappers": [scaled]}}}}], **short}},
}}}}, agents={{"mine": Hoarder}}, workers=1)
print(set(results.runs.final), results.policy("id", "DQN")(0))
results
"""


def test_classes_from_a_notebook_run_afresh_and_are_keyed_by_their_code(tmp_path):
    variants = [(5, ""), (5, '"""Now with a docstring."""  # and a comment'), (7, "")]
    cells = [CELL.format(prize=prize, comment=comment) for prize, comment in variants]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    texts = [json.dumps(cell.outputs) for cell in notebook.cells]
    assert ["to train" in text for text in texts] == [True, False, True]
    assert ("{5.0} 1" in texts[1], "{7.0} 1" in texts[2], "<table" in texts[2]) == (True,) * 3
    assert "Arms-v0 changed" in texts[2]

    # The same code as a script, with no `if __name__` guard, in a new process.
    (tmp_path / "script.py").write_text(cells[2])
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, "to train" in done.stderr) == ("{7.0} 1\n", False), done.stderr


HABITS = """
import dataclasses, functools, gymnasium, torch, zoo
from numpy.random import randint
from random import randrange

WEIGHTS = torch.ones(2)

@dataclasses.dataclass
class Settings:
    offset: int = 0

@functools.cache
def load(): return 0

class Pay(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(9999)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 0, action, True, False, {}

class Guess(zoo.Agent):
    def __init__(self, task, rng, settings: Settings): self.offset = settings.offset
    @functools.cached_property
    def guess(self): return self.offset + randrange(30) + 30 * randint(30) + load() * len(WEIGHTS)
    def act(self, observation): return self.guess
    def decide(self, observation, rng): return self.guess

def run(offset):
    agents = [{Guess: {"settings": Settings(offset)}}]
    matchup = {"env": Pay, "steps": 1, "agents": agents}
    return zoo.run({"seeds": 4, "matchups": {"m": matchup}}, workers=1)

low, high = run(0), run(1000)
WEIGHTS = torch.ones(2)
run(0)
guesses = low.runs.final
print(list(high.runs.final - guesses), *(part.nunique() > 1 for part in divmod(guesses, 30)))
"""


def test_it_works_from_a_script_and_each_result_keeps_its_own_runs(write, tmp_path):
    command = [sys.executable, write(HABITS, "habits.py")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"{[1000.0] * 4} True True\n", done.stderr
    assert done.stderr.count("to train") == 2


def test_a_module_that_the_caller_imported_is_run_as_its_file_is_now(write, tmp_path, monkeypatch):
    source = """
        import zoo
        class Fixed(zoo.Agent):
            def act(self, observation): return 0
            def decide(self, observation, rng): return {}
    """
    write(source.format(0), "fixed_agent.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    import fixed_agent

    write(source.format(1), "fixed_agent.py")
    matchup = {"env": "CliffWalking-v1", "steps": 1, "max_episode_steps": 1}
    mapping = {"seeds": 1, "matchups": {"m": {**matchup, "agents": fixed_agent.Fixed}}}
    assert list(api.run(mapping, workers=1, quiet=True).runs.final) == [-100]
    assert sys.modules.pop("fixed_agent") is fixed_agent


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stpes": 1}, "['matchups']['m']['stpes']: unknown key 'stpes'"),
        ({"agents": [dict]}, "must be a subclass of zoo.Agent"),
        ({"agents": [len]}, "by its name or its class"),
        ({"env_kwargs": {"desc": (row for row in "SG")}}, "cannot be sent to a worker"),
    ],
)
def test_a_bad_mapping_is_refused_with_the_place(tmp_path, change, message):
    with pytest.raises(api.BadInput) as refusal:
        api.run({"matchups": {"m": {**LAKE, "agents": ["random"], **change}}}, out=tmp_path / "o")
    assert (message in str(refusal.value), (tmp_path / "o").exists()) == (True, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 1", "+ 2"),
        ("+ 1", "+ 1.0"),
        ("x=1", "x=2"),
        ("[3]", "[4]"),
        ("k = 5", "k = 6"),
        ("7", "8"),
        ("start=", "stop="),
    ],
)
def test_a_digest_follows_code_defaults_globals_closures_and_bases(old, new):
    source = (
        "TABLE = [3]\nclass Base: rate = 7\ndef make():\n k = 5\n class C(Base):\n"
        "  def f(self, x=1): return [TABLE[0] * k + 1 for _ in span(start=x)]\n return C"
    )

    def digest(text):
        namespace = {"__name__": "__main__"}
        exec(text, namespace)
        return pack(namespace["make"](), "C").digest

    assert digest(source) == digest(f"\n\n{source}") != digest(source.replace(old, new))


def test_a_policy_keeps_the_defaults_that_it_was_trained_with(write):
    plugin = """
        import zoo

        class Fixed(zoo.Agent):
            def __init__(self, task, rng, action: int = 1):
                self.action = action

            def act(self, observation): return self.action
            def decide(self, observation, rng): return self.action
    """
    write(plugin, "fixed.py")
    matchups = {"lake": {**LAKE, "steps": 5, "agents": ["Fixed"]}}
    file = write({"seeds": 1, "plugins": ["fixed.py"], "matchups": matchups})
    results = api.run(file, workers=1, quiet=True)
    later = plugin.replace("= 1", "= 2, shift: int = 0").replace("= action", "= action + shift")
    write(later + "        configure = classmethod(lambda *_: {'shift': 2})", "fixed.py")
    with pytest.warns(UserWarning, match="has changed since it was trained"):
        assert api.load(file.parent / "results/zoo").policy("lake", "Fixed")(0) == 1
    assert results.policy("lake", "Fixed")(0) == 1
