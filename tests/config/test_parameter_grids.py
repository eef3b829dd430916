import pytest

from zoo.config.parameter_grids import Range, extremes
from zoo.interface.parameters import parameters_of
from zoo.planning.plan import load_plan
from zoo.registry.plugins import Registry


def file(*agents, **matchup):
    return {"matchups": {"m": {"env": "FrozenLake-v1", "steps": 9, "agents": agents, **matchup}}}


def test_grids_and_lists_of_environments_are_the_entries_written_out(write):
    lake, taxi = load_plan(
        write("""
        agents:
          both: {use: sarsa, grid: {alpha: [0.1, 1], n_steps: [1, 2]}}
        matchups:
          m:
            env: [FrozenLake-v1, Taxi-v4]
            steps: 9
            agents: [both, one: {use: both, alpha: 0.5}]
        """)
    ).matchups
    assert (lake.name, taxi.name, taxi.env) == ("m FrozenLake-v1", "m Taxi-v4", "Taxi-v4")
    keys = {each.label: each.key for each in lake.entries}
    grid = [f"both alpha={alpha} n_steps={n}" for alpha in (0.1, 1) for n in (1, 2)]
    assert list(keys) == [*grid, "one n_steps=1", "one n_steps=2"]
    (by_hand,) = load_plan(write(file({"sarsa": {"alpha": 1, "n_steps": 2}}))).matchups
    assert keys[grid[-1]] == by_hand.entries[0].key


def test_a_problem_in_an_expanded_matchup_keeps_its_line(problems):
    (found,) = problems(
        "matchups:\n  m:\n    steps: 9\n    agents: [random]\n    env: [Taxi-v4, Tax]"
    )
    assert found.startswith("5: unknown environment 'Tax'")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": {"alpha": [0.1, 2]}}, "less than or equal to 1, not 2"),
        ({"grid": {"alfa": [0.1]}}, "Did you mean 'alpha'?"),
        ({"grid": {"alpha": 0.1}}, "should be a list"),
        ({"grid": {"alpha": []}}, "at least 1"),
        ({"grid": {"alpha": [0.1, 0.1]}}, "listed twice"),
        ({"max_seeds": 0}, "greater than or equal to 1, not 0"),
        ({"grid": {"alpha": [0.1]}, "tune": {"alpha": [0.2]}}, "both 'grid' and 'tune'"),
        ({"grid": [0.1]}, "should be like {alpha: [0.1, 0.5]}"),
        ({"grid": {"alpha": [0.1]}, "alpha": 0.2}, "both a value and a grid"),
        ({"grid": dict.fromkeys(("alpha", "gamma", "epsilon"), [0.5] * 30)}, "at most 10,000"),
        ({"tune": {"alpha": {"low": 0.5, "high": 0.1}}}, "'low' below 'high'"),
        ({"tune": {"gamma": {"low": 0, "high": 1, "log": True}}}, "above 0 with 'log'"),
        ({"tune": {"gamma": {"low": 0, "high": 2}}}, "less than or equal to 1"),
        ({"tune": {"gamma": {"low": 0}}}, "needs the key 'high'"),
    ],
)
def test_one_mistake_gives_one_message(problems, settings, message):
    (found,) = problems(file({"sarsa": settings}))
    assert message in found


def test_a_baseline_has_no_grid(problems):
    (found,) = problems(file("random", baseline={"sarsa": {"grid": {"alpha": [0.1, 0.2]}}}))
    assert "can have no grid" in found


def test_every_learner_has_a_search_space_that_it_accepts():
    agents = {each.name: each.cls for each in Registry().all_agents()}
    without = set()
    for name, cls in agents.items():
        declared = dict(parameters_of(cls))
        space = {key: domain for key, domain in cls.search_space.items() if key in declared}
        without |= set() if space else {name}
        for key, domain in space.items():
            for value in extremes(Range(**domain) if isinstance(domain, dict) else domain):
                assert declared[key].validate(value) == value
    assert without == {"random", "value-iteration", "policy-iteration", "sb3"}
    assert agents["dqn"].search_space == agents["sb3-dqn"].search_space
