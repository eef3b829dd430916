"""What every installed agent must do."""

from dataclasses import replace

import pytest

from zoo import Planner, Predictor
from zoo.conformance import check
from zoo.interface.parameters import parameters_of
from zoo.registry.plugins import Registry

EVERY = {each.name: each.cls for each in Registry().all_agents()}
# `sb3` stands for many algorithms, which test_sb3.py tries.
AGENTS = {n: cls for n, cls in EVERY.items() if n != "sb3" and not issubclass(cls, Predictor)}
LEARNERS = [n for n, cls in AGENTS.items() if n != "random" and not issubclass(cls, Planner)]
GREEDY = [
    name for name in LEARNERS if name not in ("reinforce", "actor-critic", "sb3-a2c", "sb3-ppo")
]
QUICK = {
    "dqn": {"net_arch": [8], "batch_size": 8, "learning_rate": 0.02},
    "sb3": {"algorithm": "A2C"},
}
GRID = {"env": "zoo/GridWorld-v0", "max_episode_steps": 30}


def scores(result):
    curve = [point._replace(seconds=0) for point in result.curve]
    return replace(result, engine=None, train_seconds=0, finished_at="", curve=curve)


@pytest.mark.parametrize("name", EVERY)
def test_it_passes_zoo_check(monkeypatch, name):
    # Compiling each agent for each form takes minutes. The tests below run them compiled.
    monkeypatch.setattr("zoo.compiler.lowering.lower_object", lambda instance: None)
    findings = [each for each in check(name, params=QUICK.get(name)) if each.check != "compiled"]
    assert not [str(each) for each in findings if each.status == "failed"]
    if EVERY[name].learns and not issubclass(EVERY[name], Planner):
        assert {each.status for each in findings} == {"passed"}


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


def test_a_twin_that_shows_indices_serves_an_agent_that_wants_vectors(train):
    agent, matchup = {"sarsa": {"features": "linear"}}, {"steps": 900, "evaluations": 2}
    auto, python = (
        train(agent, "Blackjack-v1", engine=e, **matchup)[0] for e in ("auto", "python")
    )
    assert (scores(auto), auto.engine) == (scores(python), "compiled")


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
