import subprocess
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from zoo_envs import drawing, maps

GRID, CORRIDOR = "zoo/GridWorld-v0", "zoo/AliasedCorridor-v0"
UP, RIGHT, DOWN, LEFT = range(4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        *((GRID, {"layout": layout, "slip": 0.2}) for layout in maps.LAYOUTS),
        (CORRIDOR, {}),
        (CORRIDOR, {"length": 9, "show_cell": True}),
    ],
)
def test_gymnasiums_checker_passes(env_id, kwargs):
    check_env(gymnasium.make(env_id, **kwargs).unwrapped)


def test_they_work_without_the_host():
    code = f"import gymnasium, sys; gymnasium.make('zoo_envs:{GRID}'); print('zoo' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_walls_edges_goals_and_pits():
    env = gymnasium.make(GRID, map="S#G\n...\nP..", step_reward=-2, goal_reward=7, pit_reward=-9)
    assert env.reset(seed=0)[0] == 0
    steps = [env.step(action)[:3] for action in (UP, RIGHT, DOWN, RIGHT, RIGHT, UP)]
    assert steps == [*((cell, -2, False) for cell in (0, 0, 3, 4, 5)), (2, 7, True)]
    env.reset()
    env.step(DOWN)
    assert env.step(DOWN) == (6, -9, True, False, {"is_success": False})


def test_slip_goes_to_either_side_and_never_back():
    env = gymnasium.make(GRID, map=["...", ".S.", "..."], slip=0.4)
    env.reset(seed=0)
    landings = Counter((env.reset(), env.step(UP)[0])[1] for _ in range(3000))
    shares = {cell: count / 3000 for cell, count in landings.items()}
    assert shares == pytest.approx({1: 0.6, 3: 0.2, 5: 0.2}, abs=0.03)


def test_the_corridor_shows_walls_in_the_order_of_the_actions():
    env = gymnasium.make(CORRIDOR).unwrapped
    seen = [env.observe(cell).tolist() for cell in range(5)]
    assert seen == [[1, 0, 0, 1], [1, 0, 1, 0], [1, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0]]
    assert gymnasium.spec(CORRIDOR).max_episode_steps == 50


def test_a_longer_corridor_that_shows_its_cell(train):
    options = {"length": 9, "show_cell": True}
    (result,) = train("q-learning", CORRIDOR, steps=5000, env_kwargs=options)
    walk = np.mean([abs(cell - 4) for cell in range(9)])
    assert result.final == result.optimum == pytest.approx(1 - 0.01 * walk)


def test_rendering():
    text, pixels = (gymnasium.make(GRID, render_mode=mode) for mode in ("ansi", "rgb_array"))
    for env in (text, pixels):
        env.reset(seed=0)
        env.step(UP)
    assert text.render() == "...G\nA#.P\nS...\n"
    centres = pixels.render()[12::24, 12::24].tolist()
    assert centres == [[list(drawing.COLOURS[c]) for c in row] for row in text.render().split()]


@given(
    st.integers(2, 6).flatmap(
        lambda width: st.lists(st.text(".#SGP", min_size=width, max_size=width), min_size=1)
    ),
    st.sampled_from(["\n", "\r\n", " \n\n  "]),
)
def test_a_map_reads_the_same_however_it_is_typed(rows, newline):
    rows = ["S" * len(rows[0]), *rows]
    expected = [list(row) for row in rows]
    for form in (rows, newline.join(rows), newline.join(" ".join(row.lower()) for row in rows)):
        assert maps.parse(form).tolist() == expected


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        (GRID, {"map": "S..\n.G"}, "row 2 of the map has 2 cells"),
        (GRID, {"map": "S.X"}, "has a 'X'"),
        (GRID, {"map": "..G"}, "no start"),
        (GRID, {"map": ""}, "no start"),
        (GRID, {"map": ["S.", None]}, "quote the rows"),
        (GRID, {"map": "S.. ..G"}, "folded"),
        (GRID, {"map": "S" * 1_000_001}, "at most"),
        (GRID, {"map": "SG", "layout": "maze"}, "not both"),
        (GRID, {"layout": "mase"}, "choose from"),
        (GRID, {"slip": 1.5}, "from 0 to 1"),
        (GRID, {"goal_reward": "0,5"}, "must be a number"),
        (CORRIDOR, {"length": 6}, "odd"),
    ],
)
def test_bad_options_are_refused(env_id, kwargs, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make(env_id, **kwargs)


texts = st.text(".#SGPsx \t\r\n", max_size=20) | st.text(max_size=5)


@given(texts | st.lists(texts | st.none() | st.integers(), max_size=4) | st.integers())
def test_any_map_is_refused_or_gives_an_environment_that_follows_it(drawn):
    try:
        cells = maps.parse(drawn)
    except ValueError as refusal:
        assert "map" in str(refusal)  # noqa: PT017  (it may as well be accepted)
        return
    env = gymnasium.make(GRID, map=drawn, slip=0.2).unwrapped
    assert set(cells.ravel()) <= set(maps.LEGEND)
    assert cells.flat[env.reset(seed=0)[0]] == maps.START
    assert maps.WALL not in cells.ravel()[env.next_state[cells.ravel() != maps.WALL]]
