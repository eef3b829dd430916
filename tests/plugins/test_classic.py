"""Updates worked out by hand, and Sutton and Barto's experiments."""

from statistics import fmean, median

import numpy as np
import pytest

from zoo import Transition
from zoo.compiler import lower
from zoo.parts.schedules import Schedule
from zoo_classic import DoubleQLearning, ExpectedSarsa, MonteCarlo, QLearning, Sarsa


def step(state, action, reward, following, terminated=False, truncated=False):
    return Transition(state, action, float(reward), following, terminated, truncated, 0.0)


@pytest.mark.parametrize(("cls", "bootstrap"), [(QLearning, 4), (ExpectedSarsa, 0.9 * 4 + 0.1 * 2)])
@pytest.mark.parametrize(
    ("terminated", "truncated"), [(False, False), (False, True), (True, False), (True, True)]
)
def test_one_step_updates(task, rng, cls, bootstrap, terminated, truncated):
    agent = lower(cls(task(), rng, alpha=0.5, gamma=0.9, epsilon=0.2))
    agent.q.values[:2] = [[1, 0], [2, 4]]
    agent.learn(step(0, 0, 3, 1, terminated, truncated))
    target = 3 if terminated else 3 + 0.9 * bootstrap
    assert agent.q.values[0].tolist() == pytest.approx([1 + 0.5 * (target - 1), 0])


def test_sarsa_bootstraps_from_the_action_that_it_then_takes(task, rng):
    agent = lower(Sarsa(task(), rng, alpha=1.0, gamma=1.0, epsilon=1.0))
    agent.q.values[1] = [10, 20]
    pairs = set()
    for _ in range(50):
        agent.learn(step(0, 0, 0, 1))
        pairs.add((agent.q.values[0, 0], agent.act(1)))
    assert pairs == {(10, 0), (20, 1)}


def test_sarsa_does_not_carry_an_action_into_the_next_episode(task, rng):
    agent = lower(Sarsa(task(), rng, epsilon=0.0))
    agent.q.values[1:] = [[1, 0], [0, 1]]
    agent.learn(step(0, 0, 0, 1, truncated=True))
    assert agent.act(2) == 1


@pytest.mark.parametrize(("ending", "tail"), [("terminated", 0), ("truncated", 64)])
def test_an_n_step_window_is_flushed_and_discounted_by_its_real_length(task, rng, ending, tail):
    agent = lower(QLearning(task(5), rng, alpha=1.0, gamma=0.5, n_steps=3))
    agent.q.values[3:, 1] = 32, 64
    for t, reward in enumerate([1, 2, 4, 8]):
        agent.learn(step(t, 0, reward, t + 1, **{ending: t == 3}))
    expected = [1 + 1 + 1 + 32 / 8, 2 + 2 + 2 + tail / 8, 4 + 4 + tail / 4, 8 + tail / 2]
    assert agent.q.values[:4, 0].tolist() == expected
    assert agent.trajectory.length == 0


def test_double_q_learning_picks_with_one_table_and_values_with_the_other(task, rng):
    agent = lower(DoubleQLearning(task(), rng, alpha=1.0, gamma=1.0))
    agent.q.values[1], agent.other.values[1] = [5, 1], [2, 8]
    for _ in range(20):
        agent.act(0)
        agent.learn(step(0, 0, 0, 1))
    assert (agent.q.values[0, 0], agent.other.values[0, 0]) == (2, 1)
    assert agent.probabilities(1).tolist() == [0, 1]  # by the means, 3.5 and 4.5


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (3 + 10) / 2),
        ({"first_visit": False}, (3 + 2 + 10) / 3),
        ({"alpha": 0.5}, 1.5 + 0.5 * (10 - 1.5)),
    ],
)
def test_monte_carlo_averages_returns(task, rng, settings, expected):
    agent = lower(MonteCarlo(task(), rng, gamma=1.0, **settings))
    agent.learn(step(0, 0, 1, 0))
    assert not agent.q.values.any()  # it waits for the episode's end
    agent.learn(step(0, 0, 2, 1, terminated=True))
    agent.learn(step(0, 0, 10, 1, terminated=True))
    assert agent.q.values[0, 0] == pytest.approx(expected)


def test_monte_carlo_completes_a_truncated_return(task, rng):
    agent = lower(MonteCarlo(task(), rng, gamma=0.5, epsilon=0.0))
    agent.q.values[1] = [0, 8]
    agent.learn(step(0, 0, 1, 1, truncated=True))
    assert agent.q.values[0, 0] == 5


def test_epsilon_decays_with_the_visits_to_each_state(task, rng):
    agent = lower(QLearning(task(), rng, epsilon=Schedule(decay="visits")))
    for _ in range(3):
        agent.act(0)
    assert (agent.exploration(0), agent.exploration(1)) == (1 / 4, 1)


@pytest.mark.parametrize(
    ("agent", "online", "deviation", "final"),
    [
        ("q-learning", -51.1, 1.0, -13),
        ("sarsa", -28.0, 1.3, -17),
        ("expected-sarsa", -21.4, 0.3, -15),
    ],
)
def test_the_cliff(train, agent, online, deviation, final):
    """Example 6.6. The expected values are an independent implementation's, over 200 seeds."""
    entry = {agent: {"alpha": 0.5, "epsilon": 0.1, "gamma": 1.0}}
    matchup = {"steps": 100_000, "max_episode_steps": 200, "evaluations": 1}
    results = train(entry, "CliffWalking-v1", seeds=200, **matchup)
    scores = [result.online for result in results]
    assert fmean(scores) == pytest.approx(online, abs=0.05 + 0.35 * deviation)
    assert np.std(scores) == pytest.approx(deviation, rel=0.3)
    assert median(result.final for result in results) == final


def test_glie_and_robbins_monro_take_sarsa_to_the_optimum(train):
    settings = {
        "gamma": 1.0,
        "epsilon": {"decay": "visits", "power": 0.4},
        "alpha": {"decay": "visits", "power": 0.6},
    }
    matchup = {"steps": 500_000, "env_kwargs": {"slip": 0.2, "step_reward": -0.04}}
    for result in train({"sarsa": settings}, "zoo/GridWorld-v0", seeds=5, **matchup):
        assert result.final == pytest.approx(result.optimum, abs=0.005)
