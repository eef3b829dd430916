import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from zoo import Form, Unsuitable
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.space_conversion import adapt_actions, adapt_observations

starts, counts = st.integers(-3, 3), st.integers(1, 3)
finite_spaces = st.recursive(
    st.builds(spaces.Discrete, counts, start=starts)
    | st.builds(spaces.MultiBinary, st.sampled_from([1, 2, (2, 1)]))
    | st.builds(lambda a, b, s: spaces.MultiDiscrete([a, b], start=[s, 0]), counts, counts, starts)
    | st.builds(lambda low: spaces.Box(low, low + 1, (1, 2), np.int32), starts),
    lambda parts: (
        st.builds(spaces.Tuple, st.lists(parts, min_size=1, max_size=2))
        | st.builds(spaces.Dict, st.dictionaries(st.sampled_from("ab"), parts, min_size=1))
    ),
    max_leaves=3,
)


@given(finite_spaces)
def test_indices_and_a_finite_spaces_values_correspond_one_to_one(space):
    actions, seen = adapt_actions(space, [Form.INDEX]), adapt_observations(space, [Form.INDEX])
    values = [actions.convert(index) for index in range(actions.space.n)]
    assert all(map(space.contains, values))
    assert [seen.convert(value) for value in values] == list(range(seen.space.n))
    space.seed(0)
    sample = space.sample()
    assert np.array_equal(
        spaces.flatten(space, actions.convert(seen.convert(sample))), spaces.flatten(space, sample)
    )


@given(finite_spaces)
def test_vectors_lie_in_their_space_and_tell_values_apart(space):
    actions, seen = adapt_actions(space, [Form.INDEX]), adapt_observations(space, [Form.VECTOR])
    vectors = [seen.convert(actions.convert(index)) for index in range(actions.space.n)]
    assert all(map(seen.space.contains, vectors))
    assert len({vector.tobytes() for vector in vectors}) == len(vectors)


def test_a_vector_is_a_flat_float32_copy():
    observation = np.arange(4, dtype=np.float32).reshape(2, 2)
    vector = adapt_observations(spaces.Box(0, 9, (2, 2)), [Form.VECTOR]).convert(observation)
    observation[:] = 0
    assert data_equivalence(vector, np.arange(4, dtype=np.float32))


@pytest.mark.parametrize(
    ("shape", "channels_of"),
    [
        ((36, 40), lambda image: [image]),
        ((36, 40, 1), lambda image: [image[:, :, 0]]),
        ((36, 40, 3), lambda image: [image[:, :, c] for c in range(3)]),
        ((4, 36, 40), list),
        ((2, 36, 40, 3), lambda stack: [frame[:, :, c] for frame in stack for c in range(3)]),
        ((2, 3, 36, 40), lambda stack: [channel for frame in stack for channel in frame]),
    ],
)
def test_images_of_any_layout_become_a_copy_with_channels_first(shape, channels_of):
    space = spaces.Box(0, 255, shape, np.uint8, seed=0)
    adapter, observation = adapt_observations(space, [Form.IMAGE, Form.VECTOR]), space.sample()
    image = adapter.convert(observation)
    assert data_equivalence(image, np.array(channels_of(observation)))
    assert adapter.space.contains(image)
    assert image.flags.c_contiguous
    assert not np.shares_memory(image, observation)


def test_an_image_with_a_low_bound_is_brightened():
    adapter = adapt_observations(spaces.Box(0, 1, (36, 36), np.uint8), [Form.IMAGE])
    assert np.array_equal(adapter.convert(np.eye(36, dtype=np.uint8))[0], 255 * np.eye(36))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((7, 7, 3), np.uint8), ((35, 84), np.uint8), ((84, 84), np.float32)]
)
def test_what_is_too_small_or_not_bytes_is_no_image(shape, dtype):
    space = spaces.Box(0, 255, shape, dtype)
    assert adapt_observations(space, [Form.IMAGE, Form.VECTOR]).form is Form.VECTOR
    with pytest.raises(Unsuitable, match="at least 36×36"):
        adapt_observations(space, [Form.IMAGE])


@given(
    st.lists(st.floats(allow_nan=False), min_size=4, max_size=4),
    st.sampled_from([(4,), (2, 2), (1, 4, 1)]),
    st.sampled_from([np.float16, np.float32, np.float64]),
)
def test_any_continuous_action_becomes_the_nearest_in_its_space(action, shape, dtype):
    space = spaces.Box(-1, 2, shape, dtype)
    taken = adapt_actions(space, [Form.VECTOR]).convert(action)
    assert space.contains(taken)
    assert taken.ravel().tolist() == [dtype(sorted([-1, x, 2])[1]) for x in action]


@given(st.integers(36, 39), st.integers(36, 39), st.integers(1, 4), st.booleans())
def test_an_image_keeps_every_pixel_in_its_place(height, width, channels, last):
    image = np.random.default_rng(0).integers(256, size=(channels, height, width), dtype=np.uint8)
    shown = np.moveaxis(image, 0, -1) if last else image
    adapter = adapt_observations(spaces.Box(0, 255, shown.shape, np.uint8), [Form.IMAGE])
    assert data_equivalence(adapter.convert(shown), image)


def test_continuous_actions_are_clipped_and_shaped():
    adapter = adapt_actions(spaces.Box(-1, 1, (2, 1)), [Form.VECTOR])
    assert adapter.convert([3, 0.5]).tolist() == [[1], [0.5]]


@pytest.mark.parametrize(
    ("space", "form", "value"),
    [
        (spaces.Discrete(3), Form.INDEX, 3),
        (spaces.Discrete(3, start=1), Form.INDEX, 0),
        (spaces.Discrete(3), Form.INDEX, 0.5),
        (spaces.MultiBinary(2), Form.INDEX, [1, 0, 1]),
        (spaces.Box(0, 1, (3,)), Form.VECTOR, np.zeros(2)),
        (spaces.Box(0, 255, (36, 40), np.uint8), Form.IMAGE, np.zeros((40, 36))),
    ],
)
def test_an_observation_that_compiled_code_would_misread_is_an_error(space, form, value):
    with pytest.raises(ValueError, match="observation"):
        Observer(space, adapt_observations(space, [form])).to_agent(value)


@pytest.mark.parametrize(
    ("space", "reason"),
    [
        (spaces.Box(0, 1, (4,)), "continuous"),
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), "more than 16,777,216 values"),
        (spaces.Sequence(spaces.Discrete(2)), "Sequence"),
    ],
)
def test_a_space_that_cannot_be_indexed_is_refused_with_the_reason(space, reason):
    with pytest.raises(Unsuitable, match=reason):
        adapt_observations(space, [Form.INDEX])


ODD_SPACES = """
    import gymnasium
    import numpy as np
    from gymnasium import spaces

    class Echo(gymnasium.Env):
        '''Pays for repeating the cue, in spaces that start anywhere but at 0.'''
        observation_space = spaces.Tuple(
            [spaces.Dict(cue=spaces.Discrete(2, start=5)), spaces.MultiBinary(1)]
        )
        action_space = spaces.MultiDiscrete([2, 2], start=[5, -1])

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.shown = {"cue": int(self.np_random.integers(5, 7))}, np.ones(1, np.int8)
            return self.shown, {}

        def step(self, action):
            assert self.action_space.contains(action)
            return self.shown, float(action[0] == self.shown[0]["cue"]), True, False, {}

    gymnasium.register("Echo-v0", Echo)
"""


@pytest.mark.parametrize("agent", ["q-learning", "dqn", "sb3-dqn"])
def test_agents_learn_through_the_adapters(train, agent):
    (result,) = train(agent, "Echo-v0", plugin=ODD_SPACES, steps=600, evaluations=1)
    assert result.final == 1
