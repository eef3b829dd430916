"""The work that the compiled network leaves out changes nothing."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from zoo.compiler import lower
from zoo.parts.nn.adam import Adam
from zoo.parts.nn.mlp import MLP
from zoo.parts.nn.q_network import Head, QNetwork
from zoo.parts.nn.target_cache import TargetCache
from zoo.parts.nn.weights import Weights


def test_rows_that_sleep_between_gradients_follow_pytorchs_adam(rng):
    weights = Weights(4, 11)
    weights.values[:4, :11] = rng.normal(size=(4, 11))
    ours, tensor = lower(Adam([weights], 0.01, 1.0)), torch.tensor(weights.values[:4, :11])
    theirs, fewest_awake = torch.optim.Adam([tensor], 0.01), 4
    for step in range(1000):
        tensor.grad = torch.zeros(4, 11)
        for row, period in enumerate([7, 180, 450]):  # the last row never has a gradient
            if step % period == 0:
                tensor.grad[row] = torch.tensor(rng.normal(size=11))
                weights.gradient[row, :11] = 2 * tensor.grad[row]
                weights.wake(row)
        ours.step(0.5)
        torch.nn.utils.clip_grad_norm_([tensor], 1.0)
        theirs.step()
        fewest_awake = min(fewest_awake, weights.n_awake)
    np.testing.assert_allclose(weights.values[:4, :11], tensor, atol=1e-5)
    assert fewest_awake == 1


@pytest.mark.parametrize("hidden", [(), (20, 9)])
def test_indices_give_what_one_hot_rows_do(rng, hidden):
    networks = [
        lower(MLP([70, *hidden, 3], 13, one_hot, np.random.default_rng(1)))
        for one_hot in (True, False)
    ]
    optimisers = [lower(Adam(network.parameters, 0.01, 10.0)) for network in networks]
    for _ in range(10):
        states, slopes = rng.integers(70, size=13), rng.normal(size=(13, 3))
        inputs, outputs = [network.input_rows(13) for network in networks], []
        inputs[0][:13, 0], inputs[1][range(13), states] = states, 1
        for network, optimiser, rows in zip(networks, optimisers, inputs, strict=True):
            outputs.append(network.forward(rows, 13))
            network.output_gradient[:13, :3] = slopes
            network.backward(rows)
            optimiser.step(1.0)
            network.changed = True
        assert np.array_equal(*outputs)


@given(
    st.integers(1, 9),
    st.lists(st.none() | st.lists(st.integers(0, 11), min_size=3, max_size=3), max_size=30),
)
def test_kept_values_are_never_stale(n_keys, batches):
    """None stands for a change of the network."""
    kept, version, seen = lower(TargetCache(n_keys, 2, 3)), 0, set()
    for batch in batches:
        if batch is None:
            kept.forget()
            version, seen = version + 1, set()
            continue
        keys, true = np.array(batch), np.array([[key, version] for key in batch], np.float32)
        missing = kept.missing[: kept.look_up(keys)]
        assert np.array_equal(kept.complete(keys, true[missing]), true)
        if max([*seen, *batch]) < n_keys:  # so none was evicted
            assert keys[missing].tolist() == [key for key in batch if key not in seen]
        seen |= set(batch)


def test_the_target_network_follows_syncs_and_nothing_else(rng):
    parts = Head(2, False), TargetCache(4, 2, 1)
    network = lower(QNetwork(lambda: MLP([5, 8, 2], 1, False, rng), *parts, 1.0))
    inputs, keys = network.input_rows(1), np.zeros(1, np.int64)
    inputs[0, :5] = 1
    before = network.target_values(inputs, keys)
    network.restore({name: 0 * array + 1 for name, array in network.arrays().items()})
    assert network.values(inputs, 1)[0, 0] == 8 * 6 + 1
    assert np.array_equal(network.target_values(inputs, keys), before)
    network.update_target(0.5)
    network.update_target(1.0)
    assert network.target_values(inputs, keys)[0, 0] == 8 * 6 + 1
