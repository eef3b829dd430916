import itertools

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from zoo.compiler import lower
from zoo.parts.linear.feature_settings import OPTIONS, Features, fitted, sizes
from zoo.parts.linear.features import encoder_for
from zoo.parts.linear.function import LinearFunction

UNIT = spaces.Box(0, 1, (2,))
LARGEST = np.finfo(np.float32).max
WILD = spaces.Box(
    np.float32([-np.inf, 0, -np.inf, -LARGEST, 3]), np.float32([np.inf, np.inf, 1, LARGEST, 3])
)
points = st.tuples(st.floats(0, 1, width=32), st.floats(0, 1, width=32))


@pytest.fixture
def phi(task):
    """The whole feature vector, as a function of the observation."""

    def build(space=UNIT, compile=False, **settings):
        encoder = encoder_for(fitted(Features(**settings), task(space)), task(space))
        encoder = lower(encoder) if compile else encoder

        def vector(observation):
            encoder.encode(np.float32(observation) if space.shape else observation)
            dense = np.zeros(encoder.size)
            for i in range(encoder.active()):
                assert 0 <= encoder.index(i) < encoder.size
                dense[encoder.index(i)] += encoder.value(i)
            return dense

        vector.encoder = encoder
        return vector

    return build


@given(points)
def test_a_grid_is_numpys_histogram(phi, point):
    expected = np.histogramdd(np.array([point]), bins=4, range=[(0, 1)] * 2)[0]
    assert phi(kind="grid", bins=4)(point).tolist() == expected.ravel().tolist()


@given(points, points)
def test_two_points_share_the_tiles_of_the_tilings_that_do_not_part_them(phi, first, second):
    vector = phi(kind="tiles", tilings=4, bins=2)
    shifts = np.array([[0, 0], [1, 3], [2, 2], [3, 1]]) / 4  # by (1, 3) quarters, section 9.5.4
    cells = [np.floor(np.minimum(p, 1 - 1e-9) * 2 + shifts) for p in (first, second)]
    assert vector(first) @ vector(second) == (cells[0] == cells[1]).all(axis=1).sum()


def test_hashed_tiles_fill_their_table_evenly_and_agree_when_compiled(phi, rng):
    settings = {"space": spaces.Box(0, 1, (12,)), "kind": "tiles", "max_size": 101}
    plain, compiled = phi(**settings), phi(compile=True, **settings)
    observations = rng.random((200, 12))
    counts = sum(map(plain, observations))
    assert np.array_equal(counts, sum(map(compiled, observations)))
    assert counts.std() < 1.3 * np.sqrt(counts.mean())  # as if at random


@given(points)
def test_fourier_radial_and_linear_follow_their_formulas(phi, point):
    integers = np.array(list(itertools.product(range(3), repeat=2)))
    expected = np.cos(np.pi * integers @ point)
    np.testing.assert_allclose(phi(kind="fourier", order=2)(point), expected, atol=1e-7)
    rbf, coarse = (phi(kind=kind, count=20, radius=0.3) for kind in ("rbf", "coarse"))
    distances = np.linalg.norm(rbf.encoder.centres - point, axis=1)
    np.testing.assert_allclose(rbf(point), [1, *np.exp(-(distances**2) / 0.18)], atol=1e-7)
    assert coarse(point).tolist() == [1, *(distances <= 0.3)]
    assert phi(kind="linear")(point).tolist() == [1, *point]


@pytest.mark.parametrize("kind", ["grid", "tiles", "coarse", "rbf", "fourier"])
def test_unbounded_observations_need_no_settings(phi, task, kind):
    vector = phi(WILD, kind=kind)
    assert vector.encoder.size == sizes(fitted(Features(kind=kind), task(WILD)), task(WILD))[0]
    centre = np.array([0.1, 1, 0, 0.1, 3])
    for j in range(4):
        near, far = (centre + np.eye(5)[j] * sign * 0.9 for sign in (-1, 1))
        assert not np.array_equal(vector(near), vector(far))
    for extreme in (np.inf, -np.inf, np.nan, LARGEST):
        with np.errstate(invalid="ignore"):
            assert np.isfinite(vector([extreme] * 5)).all()


def test_bounds_can_be_given(phi):
    vector = phi(spaces.Box(-np.inf, np.inf, (1,)), kind="grid", bins=4, low=[0], high=[8])
    assert [vector([x]).argmax() for x in (-5, 1, 3, 5, 7, 50)] == [0, 0, 1, 2, 3, 3]


def test_a_grid_over_an_index_aggregates_neighbouring_states(phi):
    vector = phi(spaces.Discrete(6), kind="grid", bins=3)
    assert [vector(state).argmax() for state in range(6)] == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("kind", [kind for kind in OPTIONS if kind != "table"])
def test_a_step_of_one_moves_an_output_all_the_way_and_no_other(task, kind):
    function = lower(LinearFunction(task(UNIT), Features(kind=kind), 2, initial=1.0))
    observation = np.float32([0.3, 0.8])
    function.add(observation, 1, 5.0)
    assert function.values(observation) == pytest.approx([1, 6])


@pytest.mark.parametrize("kind", ["tiles", "fourier", "rbf"])
@pytest.mark.parametrize("space", [UNIT, spaces.Discrete(4)])
@given(order=st.lists(st.integers(0, 3), max_size=12))
def test_features_do_not_depend_on_what_was_encoded_before(phi, kind, space, order):
    observations = [(0.1, 0.9), (0.1, 0.2), (0.6, 0.2), (1, 0)] if space.shape else range(4)
    used = phi(space, kind=kind)
    for observation in (observations[i] for i in order):
        assert used(observation).tolist() == phi(space, kind=kind)(observation).tolist()
