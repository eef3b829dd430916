import inspect
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from zoo.records.spec import EnvSpec
from zoo_envs import drawing, maps
from zoo_envs.gridworld import GridWorld
from zoo_envs.pixels import PixelGridWorld
from zoo_envs.plugin import zoo_model

PIXELS = "zoo/PixelGridWorld-v0"


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes():
    check_env(gymnasium.make(PIXELS, slip=0.2).unwrapped)


def test_it_has_the_gridworlds_options():
    assert inspect.signature(PixelGridWorld) == inspect.signature(GridWorld)


@pytest.mark.parametrize(
    ("rows", "columns", "shape"), [(1, 2, (36, 36)), (10, 12, (36, 36)), (13, 20, (44, 60))]
)
def test_the_size_is_one_that_the_nature_convolutions_cover(rows, columns, shape):
    env = PixelGridWorld(["S" * columns] * rows)
    assert env.reset(seed=0)[0].shape == env.observation_space.shape == (*shape, 3)


@pytest.mark.parametrize("layout", maps.LAYOUTS)
def test_the_picture_shows_the_gridworlds_map_and_agent(rng, layout):
    options = {"layout": layout, "slip": 0.3, "step_reward": -2, "goal_reward": 3, "pit_reward": -4}
    plain, pixels = GridWorld(**options, render_mode="ansi"), PixelGridWorld(**options)
    plain.reset(seed=0), pixels.reset(seed=0)
    ys, xs = (((np.arange(n) + 0.5) * 36 / n).astype(int) for n in plain.cells.shape)
    for action in rng.integers(4, size=200).tolist():
        image, *rest = pixels.step(action)
        assert tuple(rest) == plain.step(action)[1:]
        expected = [[list(drawing.COLOURS[c]) for c in row] for row in plain.render().split()]
        assert image[np.ix_(ys, xs)].tolist() == expected
        assert (image == drawing.COLOURS[drawing.AGENT]).all(axis=2).sum() >= 9


def test_its_model_agrees_with_the_environment(stand_in_cache):
    assert stand_in_cache.of(EnvSpec(PIXELS, {}, 100)).optimum == pytest.approx(1 - 4 * 0.01)


def test_a_model_draws_no_picture_until_asked():
    env = PixelGridWorld(["S" * 40] * 40)
    tracemalloc.start()
    observations = zoo_model(env).observations
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * env.background.nbytes
    assert len(observations) == 1600
    assert np.array_equal(observations[-2:], [env.observe(1598), env.observe(1599)])
    with pytest.raises(IndexError):
        observations[1600]
