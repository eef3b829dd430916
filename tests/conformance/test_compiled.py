"""`zoo check` compares a compiled agent with its plain self."""

import numpy as np

import zoo
from zoo.conformance import check

OTHERS = ("spaces", "learning", "seeding", "evaluation", "termination", "truncation", "restore")


@zoo.compiled
class Averager(zoo.Agent):
    learned = ("mean",)

    def __init__(self, task, rng, noise: float = 0.0, slot: int = 0):
        self.noise, self.slot, self.mean = noise, slot, np.zeros(1)

    def act(self, observation):
        return 1

    def learn(self, step):
        reward = step.reward + self.noise * np.random.random()  # compiled, it has other draws
        self.mean[self.slot] += 0.1 * (reward - self.mean[0])

    def decide(self, observation, rng):
        return 1


@zoo.compiled
class HoldsAList(Averager):
    def __init__(self, task, rng):
        super().__init__(task, rng)
        self.rewards = []

    def learn(self, step):
        self.rewards.append(step.reward)


def finding(subject, **params):
    return str([*check(subject, params=params, skip=OTHERS, steps=300)][-1])


def test_an_agent_that_learns_the_same_passes():
    same = "compiled passed: Compiled and as plain Python, it learns the same in 300 steps"
    assert finding(Averager) == f"{same}."
    assert finding(Averager, noise=1e-9) == f"{same}, apart from rounding."


def test_an_agent_that_learns_differently_fails_with_the_difference():
    found = finding(Averager, noise=1.0)
    assert found.startswith("compiled failed: With finite observations")
    assert "'mean' has" in found
    assert "`np.random`" in found


def test_an_error_of_compiled_code_comes_with_its_line():
    line = Averager.learn.__code__.co_firstlineno + 2
    expected = f"IndexError: index is out of bounds (test_compiled.py, line {line})"
    assert expected in finding(Averager, slot=1)


def test_an_agent_that_stays_in_python_is_skipped_with_the_reason():
    assert finding(HoldsAList).startswith("compiled skipped: It stays in Python")
