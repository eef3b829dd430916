"""What the board needs of a run besides its scores: surveys, policy maps and gauges."""

import json

import gymnasium
import numpy as np
import pytest

from zoo import Model
from zoo.engine.evaluation import random_baseline as surveying
from zoo.engine.run import run
from zoo.records.result import unpack_map
from zoo.records.spec import Budget, EnvSpec, RunSpec, Score


class Dial(gymnasium.Env):
    """Pays the action's number on each of two steps. With masks, the highest is forbidden."""

    observation_space = gymnasium.spaces.Discrete(1)
    steps = 0

    def __init__(self, actions=4, length=2):
        self.action_space, self.length = gymnasium.spaces.Discrete(actions), length
        self.info = {"action_mask": np.arange(actions) < actions - 1}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, self.info

    def step(self, action):
        self.t += 1
        Dial.steps += 1
        return 0, float(action), self.t == self.length, False, {**self.info, "cost": 10 + action}


gymnasium.register("SurveyedDial-v0", Dial)


@pytest.fixture
def survey(stand_in_cache):
    def measure(env, limit, masked=False, score=None, **kwargs):
        spec = EnvSpec(env, kwargs, limit, masked)
        return run(
            stand_in_cache, RunSpec("", {}, spec, spec, Budget(1), score=score, survey=True), 0
        )[0]

    return measure


def test_standing_still_beats_random_on_the_cliff(survey):
    result = survey("CliffWalking-v1", 200)
    assert result.survey["random"] == pytest.approx(-2079.115971)
    assert result.survey["constants"] == [-100 * 200, -200]  # over the edge, or against a wall
    assert (result.optimum, result.exact) == (-13, True)
    assert result.survey["grid"]["cells"][-1] == "S" + "P" * 10 + "G"


@pytest.mark.parametrize(
    ("env", "kwargs"),
    [
        ("CliffWalking-v1", {}),
        ("FrozenLake-v1", {"is_slippery": False}),
        ("zoo/GridWorld-v0", {}),
        ("zoo/RandomWalk-v0", {}),
    ],
)
def test_a_grids_moves_are_the_environments(survey, stand_in_cache, env, kwargs):
    grid = survey(env, 20, **kwargs).survey["grid"]
    following = stand_in_cache.of(EnvSpec(env, kwargs, 20)).model.next_state[:, :, 0]
    width, cells = len(grid["cells"][0]), "".join(grid["cells"])
    for action, (down, right) in enumerate(grid["moves"]):
        moved = [s for s in grid["live"] if following[s, action] not in (s, cells.index("S"))]
        assert {following[s, action] - s for s in moved} == {down * width + right}


def test_a_model_refuses_a_map_that_does_not_fit():
    with pytest.raises(ValueError, match="a cell for each state"):
        Model.from_table({0: {0: [(1, 0, 0, True)]}}, [1], cells=["SG"], moves=[(0, 1)])


def test_a_sampled_survey_honours_masks_and_scores(survey):
    plain, masked = (survey("SurveyedDial-v0", 9, masked).survey for masked in (False, True))
    assert (plain["constants"], masked["constants"]) == ([6], [4])
    assert (plain["random"], masked["random"]) == pytest.approx((3, 2), abs=0.4)
    assert survey("SurveyedDial-v0", 9, score=Score(info="cost")).survey["constants"] == [10, 13]


def test_a_continuous_survey_finds_that_rest_costs_nothing(survey, monkeypatch):
    monkeypatch.setattr(surveying, "STEPS", 100)
    found = survey("MountainCarContinuous-v0", 30).survey
    assert found["constants"] == [0]
    assert found["random"] == pytest.approx(-30 * 0.1 / 3, rel=0.3)  # 0.1 a², with a uniform


def test_many_actions_and_long_episodes_cost_a_bounded_number_of_steps(survey):
    Dial.steps = 0
    assert survey("SurveyedDial-v0", 500, actions=5000, length=500).survey["constants"] == [
        4999 * 500
    ]
    assert Dial.steps < 4 * surveying.STEPS


@pytest.mark.parametrize("agent", ["random", "value-iteration"])
def test_a_maps_values_average_to_the_score(train, agent):
    (result,) = train(agent, "zoo/AliasedCorridor-v0", steps=10)
    chances, values = unpack_map(result.policy_map)
    assert values[:5].mean() == pytest.approx(-0.344902 if agent == "random" else 0.988, abs=1e-6)
    assert chances[1].tolist() == ([0.25] * 4 if agent == "random" else [0, 1, 0, 0])


LOGGER = """
import numpy as np
import zoo

class Logger(zoo.Agent):
    def __init__(self, task, rng):
        self.t, self.count, self.wild = 0, zoo.Gauge("count"), zoo.Gauge("wild")
        self.unused = zoo.Gauge("unused")

    def act(self, observation):
        return 0

    def learn(self, step):
        self.t += 1
        self.count.add(self.t)
        self.wild.add(float("inf") if self.t == 1 else 1)
        if self.t > 4:
            zoo.Gauge("late").add(self.t)

    def probabilities(self, observation):
        self.count.add(1000)
        return np.full(4, 0.25)

@zoo.hookimpl
def zoo_agents():
    return {"logger": Logger}
"""


def test_gauges_give_their_means_since_the_point_before_and_only_of_training(train):
    (result,) = train("logger", "zoo/GridWorld-v0", plugin=LOGGER, steps=6, evaluations=3)
    expected = {"count": [1.5, 3.5, 5.5], "wild": [None, 1, 1], "late": [None, None, 5.5]}
    assert json.loads(json.dumps(result.gauges, allow_nan=False)) == expected
