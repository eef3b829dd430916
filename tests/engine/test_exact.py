"""The expected values were computed independently of zoo, with Gymnasium 1.4.0."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo import Model
from zoo.compiler import lower
from zoo.engine.evaluation import exact
from zoo.records.spec import EnvSpec

RETURNS = [  # the episode limit, the optimum, and uniform random
    ("FrozenLake-v1", 100, 0.744190, 0.013940),
    ("FrozenLake8x8-v1", 200, 0.913220, 0.001901),
    ("Taxi-v4", 200, 7.93, -771.090999),
    ("CliffWalking-v1", 200, -13, -2079.115971),
    ("CliffWalkingSlippery-v1", 200, -64.702308, -2079.115971),
    ("zoo/AliasedCorridor-v0", 50, 0.988, -0.344902),
]


@pytest.mark.parametrize(("env", "limit", "optimum", "random"), RETURNS)
def test_exact_returns(train, env, limit, optimum, random):
    expected = {"random": random, "value-iteration": optimum, "policy-iteration": optimum}
    for agent, score in expected.items():
        (result,) = train(agent, env, steps=1, max_episode_steps=limit)
        assert result.exact
        assert result.final == pytest.approx(score, abs=1e-6)
        assert result.optimum == pytest.approx(optimum, abs=1e-6)


def test_the_corridors_policies(stand_in_cache):
    model = stand_in_cache.of(EnvSpec("zoo/AliasedCorridor-v0", {}, 50)).model
    _, up_right_down_left = np.unique(model.observations[:5], axis=0, return_inverse=True)
    looks = [*up_right_down_left, *[0] * 5]  # the lower row is never acted in

    def value(policy):
        return exact.expected_return(model, exact.Stationary(policy[looks]), 50)[0]

    policies = [np.eye(4)[list(actions)] for actions in itertools.product(range(4), repeat=4)]
    assert max(map(value, policies)) == 0.394
    best = np.zeros((4, 4))
    best[looks[:5], [1, 1, 2, 1, 3]] = 1  # right, right, down, right as in cell 1, left
    assert value(best) == 0.394
    assert value(0.9 * best + 0.1 / 4) == pytest.approx(0.442167, abs=1e-6)
    best[looks[1]] = [0, 0.5, 0, 0.5]
    assert value(best) == pytest.approx(0.972, abs=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.integers(1, 8))
def test_random_models_agree_with_backward_induction_in_numpy(seed, states, actions, horizon):
    rng, shape = np.random.default_rng(seed), (states, actions, 3)
    chance, policy = rng.dirichlet([1] * 3, shape[:2]), rng.dirichlet([1] * actions, states)
    following, reward = rng.integers(states, size=shape), rng.normal(size=shape)
    ends, start = rng.random(shape) < 0.3, rng.dirichlet([1] * states)
    model = lower(Model(chance, following, reward, ends, start, range(states)))
    values, best, surviving = np.zeros(states), np.zeros(states), np.ones(states)
    for _ in range(horizon):
        values = (policy * (chance * (reward + ~ends * values[following])).sum(2)).sum(1)
        best = (chance * (reward + ~ends * best[following])).sum(2).max(1)
        surviving = (policy * (chance * ~ends * surviving[following]).sum(2)).sum(1)
    result = exact.expected_return(model, exact.Stationary(policy), horizon)
    assert result == pytest.approx((start @ values, start @ surviving))
    assert exact.optimum(model, horizon) == pytest.approx(start @ best)


def test_sampling_agrees_with_the_exact_score(train):
    matchup = {"env": "FrozenLake-v1", "steps": 30_000, "evaluations": 1, "final_episodes": 1500}
    (computed,) = train("q-learning", **matchup)
    (sampled,) = train("q-learning", **matchup, wrappers=["gymnasium.Wrapper"])
    assert (computed.exact, sampled.exact) == (True, False)
    assert sampled.online == computed.online
    assert sampled.final == pytest.approx(computed.final, abs=0.04)
    assert sampled.final_cut == pytest.approx(computed.final_cut, abs=0.04)


@pytest.mark.parametrize(
    ("change", "message"),
    [({1: [[[5]]]}, "does not have"), ({0: [[[0.5]]]}, "add up"), ({2: [[[0, 0]]]}, "shape")],
)
def test_a_faulty_model_is_refused(change, message):
    tables = {**dict(enumerate([[[[1.0]]], [[[0]]], [[[0.0]]], [[[True]]]])), **change}
    with pytest.raises(ValueError, match=message):
        Model(*tables.values(), [1.0], [0])


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_grids_bands_agree_with_its_chain(stand_in_cache, rng, slip):
    cells = rng.choice(list(".#P"), (40, 40), p=[0.88, 0.1, 0.02])
    cells[20, 20:22], cells[30, 30] = "S", "G"
    options = {"map": list(map("".join, cells)), "slip": slip}
    evaluator = stand_in_cache.of(EnvSpec("zoo/GridWorld-v0", options, 10)).evaluator
    for policy in (rng.dirichlet([1] * 4, 1600), np.eye(4)[rng.integers(4, size=1600)]):
        for horizon in (1, 7, 300):
            expected = evaluator.chain.propagate(lower(exact.Stationary(policy)), horizon)
            assert evaluator.bands.propagate(policy, horizon) == pytest.approx(expected, rel=1e-11)


BATCHING = """
    import numpy as np
    import zoo

    class Batched(zoo.Agent):
        def act(self, observation):
            return 0

        def probabilities(self, observation):
            raise AssertionError

        def batch_probabilities(self, observations):
            return np.eye(4)[np.where(observations % 20 < 19, 1, 2)]  # right, then down

    class Upward(Batched):
        def probabilities(self, observation):
            return [1, 0, 0, 0]

    @zoo.hookimpl
    def zoo_agents():
        return {"batched": Batched, "upward": Upward}
"""


@pytest.mark.parametrize(("agent", "score"), [("batched", 1 - 0.37), ("upward", -0.5)])
def test_probabilities_come_in_batches_unless_a_subclass_has_changed_them(train, agent, score):
    options = {"map": ["S" + "." * 19, *["." * 20] * 18, "." * 19 + "G"]}
    matchup = {"steps": 1, "env_kwargs": options, "max_episode_steps": 50}
    (result,) = train(agent, "zoo/GridWorld-v0", plugin=BATCHING, **matchup)
    assert (result.exact, result.final) == (True, score)
