"""The variants that docs/dqn.md shows, and dqn's gauges."""

import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from zoo import Transition
from zoo.compiler import is_lowered, lower
from zoo.interface.gauges import collecting
from zoo.registry.defaults import resolve
from zoo_dqn import DQN

BOX = spaces.Box(-np.inf, np.inf, (5,))
STATE = np.ones(5, np.float32)
BATCH = 8


@pytest.fixture(scope="module")
def documented():
    page = (Path(__file__).parents[2] / "docs" / "dqn.md").read_text(encoding="utf-8")
    names = {"__name__": "documented"}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


@pytest.fixture
def trained(task, rng):
    """An agent after its first update, on 20 last steps of episodes with rewards from 0 to 19."""

    def make(cls, **given):
        settings = {"learning_starts": 19, "train_freq": 1, "batch_size": BATCH, **given}
        agent = lower(cls(task(BOX, 3), rng, **settings))
        for reward in range(20):
            agent.learn(Transition(STATE, 1, float(reward), STATE, True, False, 0.1))
        return agent

    return make


def test_a_variant_of_the_loss_sets_the_gradient(documented, trained):
    agent = trained(documented["Absolute"], per=False)
    assert agent.td_errors.max() > 2
    np.testing.assert_allclose(agent.slopes, -np.sign(agent.td_errors) / BATCH)
    assert not is_lowered(agent)
    assert is_lowered(agent.network)


def test_a_variant_of_exploration_acts_within_the_mask(documented, task, rng):
    agent = lower(documented["Boltzmann"](task(BOX, 3), rng, temperature=0.2, learning_starts=0))
    agent.allow(np.array([True, False, True]))
    weights = np.exp(agent.action_values(STATE) / 0.2)
    counts = np.bincount([agent.act(STATE) for _ in range(4000)])
    np.testing.assert_allclose(counts / 4000, weights / weights.sum(), atol=0.03)
    assert counts[1] == 0
    assert is_lowered(agent)


def test_a_variant_of_replay_chooses_the_steps(documented, trained):
    agent = trained(documented["WithNewest"])
    assert agent.batch.returns[0] == 19
    assert is_lowered(agent)


def test_a_variant_of_the_priority_reaches_the_sampler(trained):
    class Floored(DQN):
        def priority(self, td_error):
            return max(abs(td_error), 10.0)

    agent = trained(Floored, per_alpha=0.5, per_epsilon=1.0)
    found = [agent.sampler.tree.get(slot) for slot in agent.batch.slots]
    np.testing.assert_allclose(found, np.sqrt(np.maximum(agent.td_errors, 10) + 1))


def test_the_gauges_follow_an_update_and_a_step(trained):
    class Plain(DQN):
        pass

    with collecting() as gauges:
        agent = trained(
            Plain, per=False, exploration_final_eps=0.0, exploration_fraction=0.2, huber_delta=1.0
        )
    agent.act(STATE)
    errors = np.abs(agent.td_errors)
    expected = {
        "loss": np.where(errors < 1, errors**2 / 2, errors - 0.5).mean(),
        "td_error": errors.mean(),
        "mean_q": (agent.batch.returns - agent.td_errors).mean(),
        "epsilon": 0.5,  # half-way through its fall
    }
    assert {gauge.name: gauge.take() for gauge in gauges} == {
        name: (pytest.approx(value), 1) for name, value in expected.items()
    }


def test_a_plain_variant_gives_in_batches_what_it_gives_one_by_one(documented, trained, rng):
    agent, stack = trained(documented["Absolute"]), rng.normal(size=(BATCH + 3, 5)).astype("f4")
    assert np.array_equal(agent.batch_probabilities(stack), list(map(agent.probabilities, stack)))


def test_a_variants_own_defaults_are_not_fitted_away(task):
    class Slow(DQN):
        def __init__(self, task, rng, learning_rate=1e-4, *, network="recurrent", **params):
            super().__init__(task, rng, learning_rate=learning_rate, network=network, **params)

    expected = {"learning_rate": 1e-4, "network": "recurrent", "n_steps": 1, "layer_norm": False}
    assert resolve(Slow, task(BOX), {}).items() >= expected.items()
    assert resolve(Slow, task(BOX), {"learning_rate": 0.5})["learning_rate"] == 0.5
