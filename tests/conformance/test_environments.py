import pytest

from zoo.conformance import assert_conforms, check
from zoo.registry.plugins import Registry

WALK = """
    import random
    import gymnasium
    import numpy as np
    import zoo

    class Walk(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)
        episodes = 0

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.np_random.random()
            self.cell = 0
            return self.cell, {}

        def step(self, action):
            self.cell += int(self.np_random.random() < 0.8) * action
            return self.cell, -1.0, self.cell == 4, False, {}

    @zoo.compiled
    class Twin:
        bit_exact = True

        def __init__(self):
            self.rng, self.at = np.random.default_rng(0), 0

        def reset(self):
            self.rng.random()
            self.at = 0
            return self.at

        def step(self, action):
            self.at += int(self.rng.random() < 0.8) * action
            return self.at, -1.0, self.at == 4

    def outcomes(cell, action):
        ahead = min(cell + action, 4)
        return [(0.8, ahead, -1, ahead == 4), (0.2, cell, -1, False)]

    @zoo.hookimpl
    def zoo_model(env):
        table = {s: {a: outcomes(s, a) for a in range(2)} for s in range(5)}
        return zoo.Model.from_table(table, np.eye(5)[0], steps_alike=True)

    @zoo.hookimpl
    def zoo_twin(env):
        return Twin()

    gymnasium.register("Walk-v0", Walk)
"""


@pytest.mark.parametrize("name", Registry().environments)
def test_every_listed_environment_passes(name):
    assert_conforms(name)


def test_a_correct_environment_passes_every_check(write):
    found = check("Walk-v0", plugins=[write(WALK, "walk.py")])
    assert [each.status for each in found] == ["passed"] * 4


@pytest.mark.parametrize(
    ("old", "new", "name", "words"),
    [
        ("Discrete(5)", "Discrete(4)", "spaces", "is not in Discrete(4)"),
        ("== 4, False, {}", "== 4, {}", "spaces", "five values"),
        ("self.cell, {}", "self.cell, None", "spaces", "info is a dict"),
        ("self.cell, -1.0", "self.cell, [-1.0]", "spaces", "one finite float"),
        ("*, seed=None, options=None", "", "spaces", "a `reset` without `seed`"),
        ("super().reset(seed=seed)", "pass", "seeding", "super().reset(seed=seed)"),
        ("int(self.np_random.random()", "int(random.random()", "seeding", "self.np_random"),
        ("self.cell = 0", "self.cell, self.episodes = self.episodes, 1", "seeding", "remembers"),
        ("(0.8, ahead, -1,", "(0.8, ahead, -2,", "model", "rules out what happened at 0"),
        ("-1, ahead == 4)", "-1, False)", "model", "terminated=True"),
        ("np_random.random() < 0.8", "np_random.random() < 0.7", "model", "but they came"),
        ("np_random.random() < 0.8", "np_random.random() > 0.2", "model", "`steps_alike`"),
        ("self.rng.random() < 0.8", "self.rng.random() < 0.79", "twin", "its step(1)"),
        ("@zoo.compiled", "", "twin", "@zoo.compiled"),
        ("self.at = 0\n", "self.at = self.start\n", "twin", "compile (walk.py, line 29)"),
    ],
)
def test_a_fault_fails_its_check(write, old, new, name, words):
    assert old in WALK
    others = {"seeding", "model", "twin"} - {name}
    found = check("Walk-v0", plugins=[write(WALK.replace(old, new), "walk.py")], skip=others)
    (failure,) = [each for each in found if each.status == "failed"]
    assert (failure.check, words in str(failure)) == (name, True), failure
