"""What every installed agent must do."""

from dataclasses import replace

import numpy as np
import pytest

from zoo import Planner, Predictor
from zoo.compiler import lower
from zoo.parameters import parameters_of, resolve
from zoo.registry import Registry

EVERY = {each.name: each.cls for each in Registry().all_agents()}
AGENTS = {name: cls for name, cls in EVERY.items() if not issubclass(cls, Predictor)}
LEARNERS = [n for n, cls in AGENTS.items() if n != "random" and not issubclass(cls, Planner)]
GREEDY = [
    name for name in LEARNERS if name not in ("reinforce", "actor-critic", "sb3-a2c", "sb3-ppo")
]
GRID = {"env": "zoo/GridWorld-v0", "max_episode_steps": 30}


def scores(result):
    curve = [point._replace(seconds=0) for point in result.curve]
    return replace(result, engine=None, train_seconds=0, finished_at="", curve=curve)


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_a_small_gridworld(train, name):
    results = train(name, **GRID, env_kwargs={"map": ["S.P", "..G"]}, steps=2000, seeds=2)
    for result in results:
        assert result.final > 0.9
        assert result.steps == 2000


@pytest.mark.parametrize("name", AGENTS)
def test_both_engines_and_a_repeat_give_the_same_scores(train, name):
    matchup = {**GRID, "env_kwargs": {"slip": 0.3}, "steps": 603, "seeds": 2}
    auto, python = (train(name, engine=engine, **matchup) for engine in ("auto", "python"))
    assert list(map(scores, auto)) == list(map(scores, python))
    if name in LEARNERS:
        assert auto[0].online != auto[1].online
        assert python[0].engine == "python"
        assert auto[0].engine == ("python" if name.startswith("sb3") else "compiled")


@pytest.mark.parametrize(
    ("name", "env"),
    [
        *((name, "CartPole-v1") for name in ("dqn", "random", "sb3-dqn", "actor-critic")),
        ("sarsa", "MountainCar-v0"),
        ("actor-critic", "Pendulum-v1"),
        ("random", "MountainCarContinuous-v0"),
    ],
)
def test_both_engines_agree_where_scores_are_sampled(train, name, env):
    matchup = {"env": env, "steps": 1500, "evaluations": 3, "final_episodes": 10}
    auto, python = (train(name, engine=engine, **matchup)[0] for engine in ("auto", "python"))
    assert scores(auto) == scores(python)
    assert not auto.exact
    assert auto.engine == ("python" if name.startswith("sb3") else "compiled")


@pytest.mark.parametrize("name", [*LEARNERS, "random"])
def test_a_budget_in_episodes_is_exact(train, name):
    (result,) = train(name, **GRID, episodes=7)
    assert [point[1] for point in result.curve] == [1, 2, 3, 4, 5, 6, 7]
    assert result.episodes == 7


@pytest.mark.parametrize("name", GREEDY)
def test_greedy_agents_cannot_pass_the_corridors_ceiling(train, name):
    seeds = 2 if name.startswith("sb3") else 10
    results = train(name, "zoo/AliasedCorridor-v0", steps=5000, seeds=seeds)
    assert all(result.exact and result.final <= 0.394 for result in results)
    assert max(result.final for result in results) > 0  # random gets -0.34


@pytest.mark.parametrize("name", LEARNERS)
def test_what_it_learned_can_be_put_back(task, rng, name):
    cls, problem = AGENTS[name], task(6, 3)
    first, second = (lower(cls(problem, rng, **resolve(cls, problem, {}))) for _ in range(2))
    for array in first.arrays().values():
        array[...] = rng.normal(size=array.shape)
    second.restore(first.arrays())
    policies = [np.array([each.probabilities(s) for s in range(6)]) for each in (first, second)]
    assert np.array_equal(*policies)
    assert policies[0].max() > 1 / 3


@pytest.mark.parametrize("name", EVERY)
def test_its_parameters_have_help_and_valid_defaults(name):
    assert EVERY[name].__doc__
    for parameter in parameters_of(EVERY[name]).values():
        assert parameter.help
        assert parameter.validate(parameter.default) == parameter.default


def test_random_acts_in_continuous_spaces(train):
    matchup = {"steps": 400, "evaluations": 1, "final_episodes": 2}
    first, again = (train("random", "Pendulum-v1", **matchup)[0] for _ in range(2))
    assert -2000 < first.final == again.final < -500
