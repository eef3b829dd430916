"""examples/textbook.yaml against Sutton and Barto's findings and independently computed values."""

import functools
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pytest

from zoo.compiler import call, lower
from zoo.engine.loop import train
from zoo.engine.run import run
from zoo.engine.run_envs import RunEnvs
from zoo.planning.plan import load_plan
from zoo.records.spec import Budget, EnvSpec, RunSpec
from zoo_classic import DoubleQLearning, QLearning

FILE = Path(__file__).parents[1] / "examples" / "textbook.yaml"


@pytest.fixture(scope="module")
def results(stand_in_cache):
    @functools.cache
    def of(matchup, seeds):
        plan = load_plan(FILE, only=[matchup])
        with plan.local.importable():
            return {
                each.label: [
                    run(stand_in_cache, plan.specs[each.key], seed)[0] for seed in range(seeds)
                ]
                for each in plan.matchups[0].entries
            }

    return of


def means(runs, score):
    return {label: fmean(getattr(r, score) for r in each) for label, each in runs.items()}


def test_every_experiment_has_a_hundred_seeds():
    assert min(len(matchup.seeds) for matchup in load_plan(FILE).matchups) >= 100


def test_td_beats_monte_carlo_on_the_random_walk(results):
    error = means(results("random-walk", 50), "auc")
    assert max(error["td 0.05"], error["td 0.1"]) < min(error["mc 0.01"], error["mc 0.03"])


def test_an_intermediate_n_is_best(results):
    error = means(results("long-random-walk", 50), "auc")
    assert max(error["4-step"], error["TD(0.8)"]) < min(error["1-step"], error["64-step"])
    assert error["4-step"] == pytest.approx(0.27, abs=0.02)  # the lowest point of figure 7.2


def test_sarsa_crosses_the_windy_gridworld(results):
    runs = results("windy-gridworld", 30)["sarsa"]
    assert runs[0].optimum == -15
    assert fmean(r.episodes for r in runs) == pytest.approx(170, abs=20)  # as in the book's figure
    assert max(r.final for r in runs) >= -16


@pytest.mark.parametrize(
    ("agent", "online", "deviation", "final"),
    [
        ("q-learning", -51.1, 1.0, -13),
        ("sarsa", -28.0, 1.3, -17),
        ("expected-sarsa", -21.4, 0.3, -15),
    ],
)
def test_the_cliff(results, agent, online, deviation, final):
    runs = results("cliff", 200)[agent]
    scores = [result.online for result in runs]
    assert fmean(scores) == pytest.approx(online, abs=0.05 + 0.35 * deviation)
    assert np.std(scores) == pytest.approx(deviation, rel=0.3)
    assert median(result.final for result in runs) == final


def test_double_q_learning_goes_left_less(results):
    share = means(results("maximisation-bias", 20), "online")
    assert share["double-q-learning"] < share["q-learning"] / 2


@pytest.mark.parametrize(
    ("cls", "peak", "near", "end"), [(QLearning, 0.94, 20, 0.12), (DoubleQLearning, 0.51, 0, 0.065)]
)
def test_the_share_of_episodes_that_go_left(stand_in_cache, cls, peak, near, end):
    env = EnvSpec("zoo/MaximisationBias-v0", {}, 2, masked=True)
    spec, left = RunSpec("", {}, env, env, Budget(300, "episodes")), []
    for seed in range(1000):
        envs = RunEnvs(stand_in_cache, cls, spec, seed, allow_twins=True)
        agent = lower(cls(envs.task, np.random.default_rng(seed), alpha=0.1, epsilon=0.1, gamma=1))
        twin = envs.training_env(agent)
        observation, steps = twin.reset(), []
        for episode in (*range(31), 280, 300):
            observation = call(train, agent, twin, observation, episode)
            steps.append(twin.counter.steps - episode)  # going left takes one more step
        left.append(np.diff(steps))
    shares = np.mean(left, axis=0)
    assert shares[:30].max() == pytest.approx(peak, abs=0.03)
    assert shares[:30].argmax() == pytest.approx(near, abs=8)
    assert shares[-1] / 20 == pytest.approx(end, abs=0.02)


def test_blackjack(results):
    error = means(results("blackjack-prediction", 20), "final")
    assert error["weighted"] < error["ordinary"]
    runs = results("blackjack-control", 5)
    assert runs["random"][0].optimum == pytest.approx(-0.043113, abs=1e-6)
    assert means(runs, "final")["monte-carlo"] > -0.055
    assert means(runs, "final")["off-policy"] > -0.055


def test_mountain_car(results):
    online = means(results("mountain-car", 10), "online")
    assert online["8-step"] > online["α 0.5"] > online["α 0.1"]
