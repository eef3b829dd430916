"""Each check catches the fault that it is for, and lets sound but unusual agents pass."""

from typing import ClassVar

import numpy as np
import pytest

import zoo
from zoo.conformance import assert_conforms, check
from zoo.interface.errors import BadInput


def shared_ties(values):
    best = values == values.max()
    return best / best.sum()


class Sound(zoo.Agent):
    learned = ("q",)

    def __init__(self, task, rng, alpha: float = 0.2, gamma: float = 0.9, wait: int = 0):
        self.rng, self.alpha, self.gamma, self.wait = rng, alpha, gamma, wait
        self.q = np.zeros((4, task.n_actions))

    def row(self, observation):
        return self.q[observation]

    def act(self, observation):
        if self.rng.random() < 0.3:
            return self.rng.integers(self.q.shape[1])
        return self.row(observation).argmax()

    def future(self, step):
        return 0.0 if step.terminated else self.row(step.next_observation).max()

    def learn(self, step):
        self.wait -= 1
        if self.wait < 0:
            row, target = self.row(step.observation), step.reward + self.gamma * self.future(step)
            row[step.action] += self.alpha * (target - row[step.action])

    def probabilities(self, observation):
        return shared_ties(self.row(observation))


class OnImages(Sound):
    observation_forms = (zoo.Form.IMAGE,)

    def row(self, observation):
        return self.q[observation[0, ::18, ::18].argmax()]


class OnDicts(Sound):
    observation_forms = (zoo.Form.RAW,)

    def row(self, observation):
        return self.q[observation["look"]]

    @classmethod
    def configure(cls, task, given):
        if not hasattr(task.observation_space, "keys"):
            raise zoo.Unsuitable("it needs a Dict")
        return {}


class KeepsAModel(Sound):
    """What follows a termination reaches its arrays, but not its values."""

    learned = ("q", "following")

    def __init__(self, task, rng):
        super().__init__(task, rng)
        self.following = np.zeros_like(self.q)

    def learn(self, step):
        self.following[step.observation, step.action] = step.next_observation
        super().learn(step)


class MonteCarlo(Sound):
    def __init__(self, task, rng):
        super().__init__(task, rng)
        self.episode = []

    def learn(self, step):
        self.episode.append(step)
        total = 0.0
        while self.episode and (step.terminated or step.truncated):
            past = self.episode.pop()
            total = past.reward + total
            super().learn(past._replace(reward=total, terminated=True))


class UsesGlobals(Sound):
    def act(self, observation):
        return np.random.randint(self.q.shape[1])

    def decide(self, observation, rng):
        return np.random.choice(self.q.shape[1], p=shared_ties(self.q[observation]))


class Climber(zoo.SelfTrainingAgent):
    """Continuous actions: it keeps the best one that it has tried for each observation."""

    action_forms, learned = (zoo.Form.VECTOR,), ("best",)

    def __init__(self, task, rng):
        self.best = np.zeros((task.n_observations, *task.action_space.shape))

    def train(self, env):
        records = np.zeros(len(self.best))
        while True:
            seen, action = env.reset()[0], env.action_space.sample()
            if (reward := env.step(action)[1]) > records[seen]:
                records[seen], self.best[seen] = reward, action

    def decide(self, observation, rng):
        return self.best[observation]


class TD(zoo.Predictor):
    learned, through_the_end = ("v",), False

    def __init__(self, task, rng):
        self.v, self.gamma = np.zeros(task.n_observations), task.discount

    def learn(self, step):
        future = self.v[step.next_observation] * (self.through_the_end or not step.terminated)
        error = step.reward + self.gamma * future - self.v[step.observation]
        self.v[step.observation] += 0.1 * error

    def value(self, observation):
        return self.v[observation]


def statuses(cls, **params):
    return {each.check: each for each in check(cls, params=params, steps=3000)}


@pytest.mark.parametrize(
    ("cls", "params", "skipped"),
    [
        (Sound, {}, []),
        (Sound, {"alpha": 1e-4, "wait": 1000}, []),
        (Sound, {"gamma": 0.0}, ["truncation"]),
        (OnImages, {}, []),
        (OnDicts, {}, []),
        (KeepsAModel, {}, []),
        (MonteCarlo, {}, ["truncation"]),
        (UsesGlobals, {}, []),
        (Climber, {}, ["truncation"]),
        (TD, {}, []),
    ],
)
def test_a_correct_agent_fails_no_check(cls, params, skipped):
    found = statuses(cls, **params).values()
    assert [str(each) for each in found if each.status == "failed"] == []
    assert [each.check for each in found if each.status == "skipped"] == [*skipped, "compiled"]


class ActsOutOfRange(Sound):
    def act(self, observation):
        return self.q.shape[1]


class ClaimsVectors(Sound):
    observation_forms = (zoo.Form.INDEX, zoo.Form.VECTOR)


class Exits(Sound):
    def learn(self, step):
        raise SystemExit(3)


class Descends(Sound):
    def learn(self, step):
        super().learn(step._replace(reward=-step.reward))


class StartsOutRight(Sound):
    def probabilities(self, observation):
        return np.eye(self.q.shape[1])[observation % 2]


class OwnGenerator(Sound):
    def __init__(self, task, rng):
        super().__init__(task, np.random.default_rng())


class SharedTable(Sound):
    tables: ClassVar = {}

    def __init__(self, task, rng):
        super().__init__(task, rng)
        self.q = self.tables.setdefault(self.q.shape, self.q)


class DrawsWhenScored(Sound):
    def probabilities(self, observation):
        self.rng.random()
        return super().probabilities(observation)


class DecidesWithItsOwnGenerator(Sound):
    probabilities = Sound.probabilities

    def decide(self, observation, rng):
        return self.rng.choice(self.q.shape[1], p=self.probabilities(observation))


class TwoPolicies(Sound):
    probabilities = Sound.probabilities

    def decide(self, observation, rng):
        return rng.integers(self.q.shape[1])


class NeverEnds(Sound):
    def future(self, step):
        return self.q[step.next_observation].max()


class Done(Sound):
    def learn(self, step):
        super().learn(step._replace(terminated=step.terminated or step.truncated))


class NeverEndingTD(TD):
    through_the_end = True


class DoneTD(TD):
    def learn(self, step):
        super().learn(step._replace(terminated=step.terminated or step.truncated))


class NeverEndingPlanner(zoo.Planner):
    def plan(self, model, actions):
        values = np.zeros(model.n_states)
        for t in reversed(range(len(actions))):
            q = (model.probability * (model.reward + values[model.next_state])).sum(axis=2)
            actions[t], values = q.argmax(axis=1), q.max(axis=1)


class StoresTooLittle(KeepsAModel):
    learned = ("following",)


@pytest.mark.parametrize(
    ("cls", "name", "words"),
    [
        (ActsOutOfRange, "spaces", "not an integer from 0 to 2"),
        (ClaimsVectors, "spaces", "With vector observations"),
        (Exits, "spaces", "SystemExit: 3 (test_agents.py, line"),
        (Descends, "learning", "scores 0.00"),
        (StartsOutRight, "learning", "scores 0.00"),
        (OwnGenerator, "seeding", "`rng`"),
        (SharedTable, "seeding", "not on the class"),
        (DrawsWhenScored, "evaluation", "never from `self.rng`"),
        (DecidesWithItsOwnGenerator, "evaluation", "never from `self.rng`"),
        (TwoPolicies, "evaluation", "Remove `decide`"),
        (NeverEnds, "termination", "the reward alone"),
        (NeverEndingTD, "termination", "the reward alone"),
        (NeverEndingPlanner, "termination", "the reward alone"),
        (Done, "truncation", "`terminated or truncated`"),
        (DoneTD, "truncation", "`terminated or truncated`"),
        (StoresTooLittle, "restore", "Name in `learned`"),
    ],
)
def test_a_fault_fails_its_own_check_alone(cls, name, words):
    (failure,) = [each for each in statuses(cls).values() if each.status == "failed"]
    assert (failure.check, words in str(failure)) == (name, True), failure
    assert failure.fix


def test_a_test_fails_with_the_fix_unless_the_check_is_skipped():
    with pytest.raises(AssertionError, match=r"truncation failed: .*\n  Fix: Stop bootstrapping"):
        assert_conforms(Done)
    assert_conforms(Done, skip=["truncation"])


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("sarssa", {}, "Did you mean 'sarsa'"),
        (int, {}, "must be a subclass of zoo.Agent"),
        (Sound, {"params": {"alfa": 1}}, "Did you mean 'alpha'"),
        (Sound, {"params": {"wait": "long"}}, "'wait' takes integer"),
        (Sound, {"skip": ["seding"]}, "Did you mean 'seeding'"),
        ("FrozenLake-v1", {"params": {"slippery": False}}, "Did you mean 'is_slippery'"),
        ("mine", {"plugins": ["nowhere.py"]}, "does not exist"),
    ],
)
def test_bad_input_is_refused(subject, options, message):
    with pytest.raises(BadInput, match=message):
        assert_conforms(subject, **options)
