"""Updates worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from zoo import Transition
from zoo.compiler import lower
from zoo.interface.gauges import collecting
from zoo.parts.exploration import softmax
from zoo.parts.linear.parameters import SAMPLE_AVERAGES
from zoo.parts.schedules import Schedule
from zoo.registry.defaults import resolve
from zoo_classic import DoubleQLearning, ExpectedSarsa, MonteCarlo, QLearning, Sarsa


def step(state, action, reward, following, terminated=False, truncated=False):
    return Transition(state, action, float(reward), following, terminated, truncated, 0.0)


def take(agent, *steps):
    """As if the agent had chosen these actions itself, with the ε that it is at."""
    for each in steps:
        agent.act(each.observation)
        agent.weigh_action(each.observation, each.action)
        agent.learn(each)


@pytest.mark.parametrize(("cls", "bootstrap"), [(QLearning, 4), (ExpectedSarsa, 0.9 * 4 + 0.1 * 2)])
@pytest.mark.parametrize(
    ("terminated", "truncated"), [(False, False), (False, True), (True, False), (True, True)]
)
def test_one_step_updates(task, rng, cls, bootstrap, terminated, truncated):
    agent = lower(cls(task(), rng, alpha=0.5, gamma=0.9, epsilon=0.2))
    agent.q.weights[:2] = [[1, 0], [2, 4]]
    agent.learn(step(0, 0, 3, 1, terminated, truncated))
    target = 3 if terminated else 3 + 0.9 * bootstrap
    assert agent.q.weights[0].tolist() == pytest.approx([1 + 0.5 * (target - 1), 0])


@pytest.mark.parametrize(
    ("cls", "bootstrap"), [(QLearning, 4), (ExpectedSarsa, 3), (MonteCarlo, 3), (Sarsa, None)]
)
def test_targets_leave_out_masked_actions(task, rng, cls, bootstrap):
    agent = cls(task(actions=3), rng, alpha=1.0, gamma=1.0, epsilon=1.0)
    agent.q.weights[1] = [2, 100, 4]
    agent.allow(np.array([True, False, True]))
    targets = set()
    for _ in range(30):
        agent.learn(step(0, 0, 0, 1, truncated=True))
        targets.add(agent.q.weights[0, 0])
    assert targets == ({bootstrap} if bootstrap else {2, 4})


def test_sarsa_bootstraps_from_the_action_that_it_then_takes(task, rng):
    agent = lower(Sarsa(task(), rng, alpha=1.0, gamma=1.0, epsilon=1.0))
    agent.q.weights[1] = [10, 20]
    pairs = set()
    for _ in range(50):
        agent.learn(step(0, 0, 0, 1))
        pairs.add((agent.q.weights[0, 0], agent.act(1)))
    assert pairs == {(10, 0), (20, 1)}


def test_sarsa_does_not_carry_an_action_into_the_next_episode(task, rng):
    agent = lower(Sarsa(task(), rng, epsilon=0.0))
    agent.q.weights[1:] = [[1, 0], [0, 1]]
    agent.learn(step(0, 0, 0, 1, truncated=True))
    assert agent.act(2) == 1


@pytest.mark.parametrize(("ending", "tail"), [("terminated", 0), ("truncated", 64)])
def test_an_n_step_window_is_flushed_and_discounted_by_its_real_length(task, rng, ending, tail):
    agent = lower(QLearning(task(5), rng, alpha=1.0, gamma=0.5, n_steps=3, correction="none"))
    agent.q.weights[3:, 1] = 32, 64
    for t, reward in enumerate([1, 2, 4, 8]):
        agent.learn(step(t, 0, reward, t + 1, **{ending: t == 3}))
    expected = [1 + 1 + 1 + 32 / 8, 2 + 2 + 2 + tail / 8, 4 + 4 + tail / 4, 8 + tail / 2]
    assert agent.q.weights[:4, 0].tolist() == expected
    assert agent.n_step.length == 0


@pytest.mark.parametrize(
    ("correction", "second_action", "following"),
    [
        ("none", 0, 20),
        ("tree-backup", 0, 6),  # an exploratory action: its reward is ignored for max Q
        ("tree-backup", 1, 20),
        ("importance", 0, 6),
        ("importance", 1, 6 + (20 - 6) / 0.75),  # equation 7.14, with b = 0.5 + 0.5 / 2
    ],
)
def test_off_policy_corrections(task, rng, correction, second_action, following):
    settings = {"alpha": 1.0, "gamma": 0.5, "epsilon": 0.5, "n_steps": 2}
    agent = QLearning(task(), rng, correction=correction, **settings)
    agent.q.weights[1] = [2, 6]
    take(agent, step(0, 0, 1, 1), step(1, second_action, 20, 2, terminated=True))
    assert agent.q.weights[0, 0] == pytest.approx(1 + 0.5 * following)


def test_from_a_file_it_corrects_without_having_acted(task, rng):
    agent = QLearning(replace(task(), recorded=2), rng, alpha=1.0, gamma=0.5, n_steps=2)
    agent.q.weights[1] = [2, 6]
    agent.learn(step(0, 0, 1, 1))
    agent.learn(step(1, 0, 20, 2, terminated=True))
    assert agent.q.weights[0, 0] == 1 + 0.5 * 6


@pytest.mark.parametrize(("second_action", "credit"), [(1, 0.5 * 0.4 * 14), (0, 0)])
def test_an_exploratory_action_cuts_q_learnings_traces(task, rng, second_action, credit):
    agent = QLearning(task(), rng, alpha=0.5, gamma=0.5, trace_decay=0.8)
    agent.q.weights[1] = [2, 6]
    take(agent, step(0, 0, 1, 1), step(1, second_action, 20, 2, terminated=True))
    assert agent.q.weights[0, 0] == pytest.approx(0.5 * (1 + 0.5 * 6) + credit)


def test_double_q_learning_picks_with_one_estimate_and_values_with_the_other(task, rng):
    agent = lower(DoubleQLearning(task(), rng, alpha=1.0, gamma=1.0))
    agent.q.weights[1] = [5, 1, 2, 8]
    for _ in range(20):
        agent.learn(step(0, 0, 0, 1))
    assert agent.q.weights[0].tolist() == [2, 0, 1, 0]
    assert agent.probabilities(1).tolist() == [0, 1]  # by the means, 3.5 and 4.5


@pytest.mark.parametrize("settings", [{"n_steps": 3}, {"trace_decay": 0.9}])
def test_multi_step_double_q_learning_keeps_to_one_estimate_an_episode(task, rng, settings):
    agent, changed = DoubleQLearning(task(9), rng, **settings), set()
    for _ in range(20):
        before = agent.q.weights.copy()
        take(agent, *(step(t, 0, 1, t + 1, terminated=t == 7) for t in range(8)))
        changed.add(tuple(np.flatnonzero((agent.q.weights != before).any(axis=0))))
    assert changed == {(0,), (2,)}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (3 + 10) / 2),
        ({"first_visit": False}, (3 + 2 + 10) / 3),
        ({"alpha": 0.5}, 1.5 + 0.5 * (10 - 1.5)),
    ],
)
def test_monte_carlo_averages_returns(task, rng, settings, expected):
    agent = lower(MonteCarlo(task(), rng, gamma=1.0, **{"alpha": SAMPLE_AVERAGES, **settings}))
    agent.learn(step(0, 0, 1, 0))
    assert not agent.q.weights.any()  # it waits for the episode's end
    agent.learn(step(0, 0, 2, 1, terminated=True))
    agent.learn(step(0, 0, 10, 1, terminated=True))
    assert agent.q.weights[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "expected"), [("ordinary", 18 / 4), ("weighted", 18 / 3)])
def test_off_policy_monte_carlo(task, rng, kind, expected):
    """Equations 5.5 and 5.6. The ratios are 2, 0, 1 and then 0, for returns of 8, 5, 2 and -9."""
    given = {"gamma": 1.0, "epsilon": 1.0, "off_policy": kind}
    agent = MonteCarlo(task(), rng, **resolve(MonteCarlo, task(), given))
    agent.q.weights[1] = [0, 100]
    take(agent, step(0, 0, 0, 1), step(1, 1, 8, 2, terminated=True))
    take(agent, step(0, 0, 0, 1), step(1, 0, 5, 2, terminated=True))
    take(agent, step(0, 0, 2, 2, terminated=True))
    take(agent, step(0, 0, 0, 1), step(1, 0, -9, 2, terminated=True))
    assert agent.q.weights[0, 0] == pytest.approx(expected)


def test_monte_carlo_completes_a_truncated_return(task, rng):
    agent = lower(MonteCarlo(task(), rng, gamma=0.5, epsilon=0.0))
    agent.q.weights[1] = [0, 8]
    agent.learn(step(0, 0, 1, 1, truncated=True))
    assert agent.q.weights[0, 0] == 5


def test_epsilon_decays_with_the_visits_to_each_state(task, rng):
    agent = QLearning(task(), rng, epsilon=Schedule(decay="visits"))
    used = [(agent.act(state), agent.epsilon_greedy.epsilon)[1] for state in (0, 0, 1, 0)]
    assert used == [1, 1 / 2, 1, 1 / 3]


def test_glie_and_robbins_monro_take_sarsa_to_the_optimum(train):
    settings = {
        "gamma": 1.0,
        "epsilon": {"decay": "visits", "power": 0.4},
        "alpha": {"decay": "visits", "power": 0.6},
    }
    matchup = {"steps": 500_000, "env_kwargs": {"slip": 0.2, "step_reward": -0.04}}
    for result in train({"sarsa": settings}, "zoo/GridWorld-v0", seeds=5, **matchup):
        assert result.final == pytest.approx(result.optimum, abs=0.005)


def test_sarsa_reaches_the_flag_with_its_defaults(train):
    results = train("sarsa", "MountainCar-v0", steps=200_000, seeds=20, evaluations=1)
    assert np.mean([result.final for result in results]) > -130


class Boltzmann(QLearning):
    def behaviour(self, observation, values):
        return softmax(values / 0.1, np.empty(len(values)))


def test_a_subclass_explores_by_its_own_rule(task, rng):
    agent = Boltzmann(task(actions=3), rng)
    agent.q.weights[0] = [0.1 * np.log(3), 0, 5]
    agent.allow(np.array([True, True, False]))
    actions = [agent.act(0) for _ in range(2000)]
    assert np.bincount(actions) / 2000 == pytest.approx([0.75, 0.25], abs=0.03)


def test_expectations_and_ratios_follow_the_rule(task, rng):
    def behaviour(self, observation, values):
        values += 100  # as a bonus for novelty might
        return np.array([0.25, 0.75])

    sarsa, expected, q_learning = (
        type("Variant", (cls,), {"behaviour": behaviour})(task(), rng, n_steps=2, **settings)
        for cls, settings in [
            (Sarsa, {}),
            (ExpectedSarsa, {}),
            (QLearning, {"correction": "importance"}),
        ]
    )
    for agent in (sarsa, expected, q_learning):
        agent.q.weights[1] = [4, 8]
    assert {sarsa.bootstrap(1) for _ in range(50)} == {4, 8}
    assert expected.bootstrap(1) == 7
    weights = {(q_learning.act(1), q_learning.action_weight) for _ in range(50)}
    assert weights == {(0, 0), (1, 1 / 0.75)}


def test_the_default_behaviour_is_the_epsilon_greedy_policy(task, rng):
    agent = ExpectedSarsa(task(actions=4), rng, epsilon=0.3)
    agent.q.weights[1] = [8, 8, 2, 9]
    agent.allow(np.array([True, True, True, False]))
    chances = agent.behaviour(1, agent.action_values(1))
    assert chances == pytest.approx([0.45, 0.45, 0.1, 0])
    assert agent.bootstrap(1) == pytest.approx(chances @ agent.q.weights[1])


def test_a_rule_must_give_a_distribution(task, rng):
    variant = type("Variant", (QLearning,), {"behaviour": lambda self, _, values: values})
    with pytest.raises(ValueError, match="adding up to 1"):
        variant(task(), rng).act(0)


@pytest.mark.parametrize("cls", [QLearning, MonteCarlo])
def test_gauges(task, rng, cls):
    with collecting() as gauges:
        agent = cls(task(), rng, epsilon=0.25, initial_value=5)
    take(agent, step(0, 0, 2, 1, terminated=True))
    readings = {gauge.name: gauge.take() for gauge in gauges}
    assert readings == {"epsilon": (0.25, 1), "td_error": (3, 1), "mean_q": (5, 1)}


def test_sarsa_bootstraps_from_the_action_of_an_overridden_explore(task, rng):
    variant = type("Variant", (Sarsa,), {"explore": lambda self, observation: 1})
    agent = variant(task(), rng, initial_value=3.0)
    assert agent.bootstrap(0) == 3.0


def test_q_learning_crosses_the_windy_grid_on_a_short_budget(train):
    settings = {"steps": 10_000, "max_episode_steps": 200, "seeds": 10, "evaluations": 1}
    results = train("q-learning", "zoo/WindyGridWorld-v0", **settings)
    assert np.mean([result.final for result in results]) > -20  # the shortest way takes 15 steps
