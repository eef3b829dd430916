"""`preset: textbook`, what the board says of `dqn`, and the defaults of one-step DQN."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from zoo.cli.describe import show_all
from zoo.interface.parameters import parameters_of
from zoo.planning.plan import load_plan
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Registry
from zoo_dqn import DQN
from zoo_dqn.additions import NO_ADDITIONS, additions
from zoo_sb3.dqn_defaults import fitted_defaults

ROOT = Path(__file__).parents[2]
BOX, IMAGES = spaces.Box(-1, 1, (3,)), spaces.Box(0, 255, (3, 36, 36), np.uint8)
TEXTBOOK = {"preset": "textbook"}
SMALL_TASKS = [
    {
        "env": "FrozenLake-v1",
        "env_kwargs": {"desc": ["SFHF", "HFFF", "FFHG"], "is_slippery": False},
    },
    {"env": "zoo/GridWorld-v0", "env_kwargs": {"map": ["S#..G", ".#.#.", "...P."]}},
]


@pytest.mark.parametrize("observations", [3, BOX, IMAGES])
@pytest.mark.parametrize("switch", [None, "double", "dueling", "per"])
def test_the_preset_has_only_the_additions_that_are_given(task, observations, switch):
    given = {switch: True} if switch else {}
    params = resolve(DQN, task(observations), TEXTBOOK | given)
    assert params.items() >= {**NO_ADDITIONS, **given}.items()
    assert DQN.note(params) == (switch and f"textbook DQN plus {switch}")


def test_every_switch_of_dqn_counts_as_an_addition():
    switches = {name for name, each in parameters_of(DQN).items() if type(each.default) is bool}
    assert switches <= NO_ADDITIONS.keys()


def test_an_addition_that_has_no_effect_is_not_named(task):
    params = resolve(DQN, task(), {})
    assert {"n_steps=3", "cut_returns", "recut_returns"} <= set(additions(params))
    assert not any("returns" in each for each in additions(params | {"n_steps": 1}))


def test_the_list_of_agents_says_what_the_default_adds(task, capsys):
    show_all(Registry())
    assert DQN.note(resolve(DQN, task(BOX), {})) in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("file", ["zoo.yaml", "zoo/cli/starter.yaml"])
def test_a_shipped_textbook_dqn_has_no_additions(file):
    rows = [row for matchup in load_plan(ROOT / file).matchups for row in matchup.entries]
    assert {row.note for row in rows if row.label == "textbook-dqn"} == {None}


@pytest.mark.parametrize("matchup", SMALL_TASKS)
@pytest.mark.parametrize("baseline", [False, True])
def test_one_step_dqn_solves_small_lakes_and_mazes(train, task, matchup, baseline):
    """With `preset: sb3`, `dqn` is SB3's algorithm, so it can try `sb3-dqn`'s defaults."""
    stand_in = {"preset": "sb3", **fitted_defaults(task(steps=5000), cnn=False)}
    matchup = matchup | {"steps": 5000, "max_episode_steps": 100, "seeds": 3, "evaluations": 1}
    for result in train({"dqn": stand_in if baseline else TEXTBOOK}, **matchup):
        assert result.final == pytest.approx(result.optimum)


@pytest.mark.parametrize("steps", [1, 5_000, 10**8])
@pytest.mark.parametrize(
    ("observations", "cnn", "like"),
    [
        (spaces.MultiDiscrete([3, 4]), False, 3),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(3)), False, 3),
        (spaces.Dict(a=spaces.Discrete(2), b=BOX), False, BOX),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), False, BOX),
        (spaces.Dict(camera=IMAGES, b=BOX), True, IMAGES),
    ],
)
def test_sb3s_defaults_are_valid_and_one_step_on_any_space(task, steps, observations, cnn, like):
    found, expected = (
        fitted_defaults(task(each, steps=steps), cnn) for each in (observations, like)
    )
    assert found == expected | ({"net_arch": (64, 64)} if cnn else {})
    assert found["n_steps"] == 1
    assert found == {name: parameters_of(DQN)[name].validate(found[name]) for name in found}
