from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo import Transition
from zoo.compiler import lower
from zoo.parts.nn.inputs import OneHotInputs
from zoo.parts.nn.matrices import matrix
from zoo.parts.replay.buffer import Batch, Replay, Sampler
from zoo.parts.replay.image_frames import ImageInputs
from zoo.parts.replay.sequences import SequenceReplay, Window
from zoo.parts.replay.sum_tree import SumTree

ENDINGS = st.lists(
    st.sampled_from(["on", "on", "on", "terminated", "truncated"]), min_size=1, max_size=30
)


def found(tree, masses):
    slots = np.ones(len(masses), np.int64)
    tree.find(np.array(masses), slots)
    return slots


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0), st.integers(0, 9)), min_size=1))
def test_the_sum_tree_agrees_with_a_cumulative_sum(capacity, writes):
    tree, naive = lower(SumTree(capacity)), np.zeros(capacity)
    for slot, priority in writes:
        tree.set(slot % capacity, float(priority))
        naive[slot % capacity] = priority
    assert tree.total() == naive.sum()
    masses = np.arange(0, naive.sum(), 0.5)
    assert np.array_equal(found(tree, masses), np.searchsorted(naive.cumsum(), masses, "right"))


@given(st.lists(st.sampled_from([0, 1e-12, 0.1, 0.3, 1e9]), min_size=1).filter(any))
def test_the_sum_tree_never_yields_an_empty_slot(priorities):
    tree = lower(SumTree(len(priorities) + 3))
    for slot, priority in enumerate(priorities):
        tree.set(slot, float(priority))
    for slot in found(tree, [0.0, tree.total(), tree.total() * 1.01]):
        assert priorities[slot] > 0


@given(
    st.integers(1, 12),
    st.integers(1, 5),
    ENDINGS,
)
def test_n_step_returns_agree_with_a_list_of_the_steps(capacity, n, endings):
    replay = lower(Replay(OneHotInputs(64), capacity, n, 0.5))
    for t, ending in enumerate(endings):
        step = Transition(
            t, t % 3, t + 1.0, t + 32, ending == "terminated", ending == "truncated", 0.0
        )
        assert replay.add(step) == t % capacity
    kept = range(max(len(endings) - capacity, 0), len(endings))
    batch = lower(Batch(len(kept), lambda rows: matrix(rows, 64)))
    batch.slots[:] = [t % capacity for t in kept]
    replay.fill(batch)
    for row, t in enumerate(kept):
        last = last_of_return(t, n, endings)
        assert np.flatnonzero(batch.inputs[row]).tolist() == [t]
        assert np.flatnonzero(batch.next_inputs[row]).tolist() == [last + 32]
        assert batch.next_keys[row] == last + 32
        assert batch.actions[row] == t % 3
        assert batch.returns[row] == sum((u + 1) * 0.5 ** (u - t) for u in range(t, last + 1))
        assert batch.discounts[row] == (endings[last] != "terminated") * 0.5 ** (last - t + 1)


def last_of_return(t, n, endings):
    ends = [u for u in range(t, len(endings)) if endings[u] != "on"]
    return min(t + n - 1, len(endings) - 1, *ends)


def filmed(endings, depth, channels, variety):
    """Steps that show stacks of frames, padded as Gymnasium's are. Frames repeat at `variety`."""
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(variety, channels, 4, 5), dtype=np.uint8)
    shown = (frames[t % variety] for t in range(2 * len(endings) + 1))
    stack = deque([next(shown)] * depth, depth)
    for ending in endings:
        before = np.concatenate(stack)
        stack.append(next(shown))
        flags = ending == "terminated", ending == "truncated"
        yield Transition(before, 0, 0.0, np.concatenate(stack), *flags, 0.0)
        if ending != "on":
            stack.extend([next(shown)] * depth)


@given(
    st.integers(1, 12),
    st.integers(1, 3),
    ENDINGS,
    st.integers(1, 4),
    st.sampled_from([1, 3]),
    st.sampled_from([1, 2, 100]),
)
def test_image_replay_agrees_with_a_list_and_keeps_each_frame_once(
    capacity, n, endings, depth, channels, variety
):
    inputs = ImageInputs((depth * channels, 4, 5))
    replay = lower(Replay(inputs, capacity, n, 0.5))
    steps = list(filmed(endings, depth, channels, variety))
    for step in steps:
        replay.add(step)
    kept = range(max(len(steps) - capacity, 0), len(steps))
    batch = lower(Batch(len(kept), lambda rows: np.zeros((rows, inputs.size), np.uint8)))
    batch.slots[:] = [t % capacity for t in kept]
    replay.fill(batch)
    for row, t in enumerate(kept):
        last = steps[last_of_return(t, n, endings)]
        assert np.array_equal(batch.inputs[row], steps[t].observation.ravel())
        assert np.array_equal(batch.next_inputs[row], last.next_observation.ravel())
        assert batch.next_keys[row] == last_of_return(t, n, endings) + 1  # the step's number

    if variety == 100:  # no frame comes twice
        stored = [*replay.observations[: replay.size], *replay.next_observations[: replay.size]]
        held = {id(channel): len(channel) for image in stored for channel in image}
        images = [
            image for t in kept for image in (steps[t].observation, steps[t].next_observation)
        ]
        distinct = np.unique(np.concatenate(images), axis=0)
        assert sum(held.values()) == distinct.nbytes


@given(st.integers(1, 12), st.integers(1, 3), ENDINGS, st.integers(1, 5))
def test_a_replayed_sequence_is_the_episode_so_far(capacity, n, endings, length):
    """Observations count up, and skip a number between episodes."""

    def rows(count):
        return np.zeros((count * length, 65), np.float32)

    def read(sequence):
        return [row[:-1].argmax() for row in sequence if row[-1]]

    inputs = OneHotInputs(64)
    replay, window = lower(SequenceReplay(inputs, capacity, n, 0.5)), Window(inputs, rows(1))
    seen, episode, histories = 0, [], []
    for ending in endings:
        episode = [*episode, seen]
        histories.append(episode)
        window.push(seen)
        assert read(window.rows) == episode[-length:]
        flags = ending == "terminated", ending == "truncated"
        replay.add(Transition(seen, 0, 0.0, seen + 1, *flags, 0.0))
        seen += 1
        if ending != "on":
            seen, episode = seen + 1, []
            window.clear()

    kept = range(max(len(endings) - capacity, 0), len(endings))
    oldest = histories[kept[0]][-1]
    batch = lower(Batch(len(kept), rows))
    batch.inputs[:] = batch.next_inputs[:] = 1  # what an earlier batch left
    batch.slots[:] = [t % capacity for t in kept]
    replay.fill(batch)
    for row, t in enumerate(kept):
        last = histories[last_of_return(t, n, endings)]
        pairs = (batch.inputs, histories[t]), (batch.next_inputs, [*last, last[-1] + 1])
        for written, history in pairs:
            expected = [each for each in history if each >= oldest][-length:]
            assert read(written[row * length : (row + 1) * length]) == expected


@pytest.fixture
def prioritised(rng):
    """Four slots of ten are filled. With their TD errors, priorities are 1, 2, 3 and 4."""
    sampler = lower(Sampler(10, rng, prioritised=True, exponent=0.5, constant=1.0, beta=0.4))
    batch = lower(Batch(4, np.zeros))
    batch.slots[:] = range(4)
    sampler.reprioritise(batch, np.array([0.0, -3.0, 8.0, -15.0]))
    return sampler


@pytest.mark.parametrize(("progress", "beta"), [(0.0, 0.4), (0.5, 0.7), (1.0, 1.0)])
def test_priorities_set_frequencies_and_annealed_weights(prioritised, progress, beta):
    batch = lower(Batch(1000, np.zeros))
    prioritised.choose(batch, 4, progress)
    chances = np.array([0.1, 0.2, 0.3, 0.4])
    np.testing.assert_allclose(np.bincount(batch.slots) / 1000, chances, atol=2e-3)
    weights = (4 * chances) ** -beta  # Schaul et al., section 3.4
    np.testing.assert_allclose(batch.weights, (weights / weights.max())[batch.slots])


def test_a_new_step_gets_the_highest_priority_so_far(prioritised):
    prioritised.admit(4)
    assert prioritised.tree.get(4) == 4


def test_uniform_sampling_covers_the_filled_slots_without_weights(rng):
    sampler = lower(Sampler(10, rng, prioritised=False, exponent=0.5, constant=1.0, beta=0.4))
    batch = lower(Batch(4000, np.zeros))
    sampler.choose(batch, 4, 0.0)
    np.testing.assert_allclose(np.bincount(batch.slots) / 4000, [0.25] * 4, atol=0.03)
    assert (batch.weights == 1).all()


def test_a_slot_outside_the_replay_is_refused():
    replay = lower(Replay(OneHotInputs(64), 4, 1, 0.5))
    batch = lower(Batch(1, lambda rows: matrix(rows, 64)))
    batch.slots[0] = 4
    with pytest.raises(IndexError, match="outside the replay"):
        replay.fill(batch)
