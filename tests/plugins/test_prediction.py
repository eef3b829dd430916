import itertools

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from zoo import Form, Transition
from zoo.environments.space_conversion import adapt_observations
from zoo.environments.true_values import find_true_values
from zoo.parts.linear.feature_settings import Features
from zoo.planning.plan import load_plan
from zoo.records.spec import EnvSpec, Prediction
from zoo_classic import TDPrediction

WALK = "zoo/RandomWalk-v0"


@pytest.fixture
def truth(stand_in_cache):
    def find(env, **settings):
        found = stand_in_cache.of(EnvSpec(env, {}, 100))
        index = adapt_observations(found.env.observation_space, [Form.INDEX])
        return find_true_values(Prediction(**settings), found.model, index)

    return find


def test_the_random_walks_values(truth):
    found = truth(WALK, policy="random")
    assert found.scored.tolist() == [1, 2, 3, 4, 5]
    assert found.values == pytest.approx(np.arange(1, 6) / 6)


def test_only_what_the_policy_reaches_is_scored(truth):
    found = truth(WALK, policy=[1] * 7, gamma=0.5)
    assert (found.scored.tolist(), found.values.tolist()) == ([3, 4, 5], [0.25, 0.5, 1])


def test_the_blackjack_state_of_example_5_4(truth):
    index = np.ravel_multi_index((13, 2, 1), (32, 11, 2))
    found = truth(
        "Blackjack-v1", policy=[int(total < 20) for total in range(32) for _ in range(22)]
    )
    assert found.values[found.scored == index] == pytest.approx([-0.27726], abs=2e-4)


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(0, 2)), min_size=2, max_size=8)
)
def test_td_lambda_agrees_with_the_textbooks_dense_form(task, rng, steps):
    """Equations 12.5 to 12.7, with the importance ratios of equation 12.25."""
    settings = {"alpha": 0.3, "trace_decay": 0.7, "traces": "accumulating"}
    agent = TDPrediction(
        task(spaces.Box(-1, 1, (1,))), rng, features=Features(kind="linear"), **settings
    )
    weights, trace = np.zeros(2), np.zeros(2)
    for (x, reward, ratio), (following, *_) in itertools.pairwise(steps):
        agent.learn(Transition([x], 0, reward, [following], False, False, 0.0, ratio))
        phi = np.array([1, x])
        trace = ratio * (0.7 * trace + phi)
        weights += 0.3 / (phi @ phi) * (reward + weights @ [1, following] - weights @ phi) * trace
    np.testing.assert_allclose(agent.v.weights[:, 0], weights, atol=1e-4)


@pytest.mark.parametrize(("traces", "credit"), [("replacing", 1), ("accumulating", 1.5)])
def test_a_second_visit_resets_or_adds_to_a_trace(task, rng, traces, credit):
    agent = TDPrediction(task(), rng, alpha=0.1, trace_decay=0.5, traces=traces)
    agent.learn(Transition(0, 0, 0.0, 0, False, False, 0.0))
    agent.learn(Transition(0, 0, 1.0, 1, True, False, 0.0))
    agent.learn(Transition(1, 0, 1.0, 2, True, False, 0.0))  # a new episode: no credit to state 0
    assert agent.value(0) == pytest.approx(0.1 * credit)


SLOW = {"decay": "visits", "power": 0.7}


@pytest.mark.parametrize("behaviour", [None, "random"])
@pytest.mark.parametrize(
    "entry",
    [
        {"mc-prediction": {}},
        {"mc-prediction": {"importance": "ordinary", "first_visit": False}},
        {"td-prediction": {"alpha": SLOW}},
        {"td-prediction": {"alpha": SLOW, "n_steps": 3}},
        {"td-prediction": {"alpha": SLOW, "trace_decay": 0.6}},
    ],
)
def test_every_method_converges_on_and_off_the_policy(train, entry, behaviour):
    predict = {"policy": [[0.35, 0.65]] * 7, "behaviour": behaviour, "gamma": 0.9}
    (result,) = train(entry, WALK, predict=predict, steps=300_000)
    assert result.exact
    assert result.final < 0.015  # the uniform policy's values are 0.15 away


def test_a_predictor_can_see_vectors_and_both_engines_agree(train):
    entry = {"td-prediction": {"features": "linear", "alpha": 0.01}}
    matchup = {"predict": {"policy": "random", "gamma": 0.9}, "steps": 5000}
    auto, python = (
        train(entry, "zoo/AliasedCorridor-v0", engine=engine, **matchup)[0]
        for engine in ("auto", "python")
    )
    assert (auto.engine, python.engine) == ("compiled", "python")
    assert auto.final == python.final < auto.curve[0].score


def test_a_policy_functions_file_is_in_the_key_and_it_may_not_draw(write, problems):
    matchup = {"env": WALK, "steps": 9, "predict": "given.policy", "agents": ["td-prediction"]}
    keys = set()
    for action in (0, 1):
        write(f"import functools\npolicy = functools.partial(min, {action})", "given.py")
        keys.add(load_plan(write({"matchups": {"m": matchup}})).matchups[0].entries[0].key)
    assert len(keys) == 2
    write("import random\npolicy = lambda _: random.randrange(2)", "given.py")
    assert "draws its action" in problems({"matchups": {"m": matchup}})[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predict": None}, "needs 'predict'"),
        ({"agents": ["sarsa"]}, "it learns a policy"),
        ({"env": "CartPole-v1"}, "finite model"),
        ({"metric": "online"}, "no 'online' score"),
        ({"predict": "greedy"}, "cannot import the policy"),
        ({"predict": [1, 1]}, "needs 7 entries"),
        ({"predict": [2] * 7}, "neither an action"),
        ({"predict": [0, 1, 1, 0, 0, 0, 0]}, "for ever"),
        ({"predict": {"policy": "random", "behaviour": [1] * 7}}, "never takes"),
        ({"agents": [{"td-prediction": {"n_steps": 2, "trace_decay": 0.5}}]}, "one of them"),
    ],
)
def test_a_prediction_that_cannot_work_is_refused(problems, change, message):
    matchup = {"env": WALK, "steps": 9, "predict": "random", "agents": ["td-prediction"]}
    (found,) = problems({"matchups": {"m": {**matchup, **change}}})
    assert message in found
