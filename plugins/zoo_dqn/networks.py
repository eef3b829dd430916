"""Makes `dqn`'s network, either compiled or in PyTorch.

A run's key covers every module that its code has an import statement for, and covering PyTorch
takes seconds. So the PyTorch network is imported by name, and only the runs that use it declare it.
"""

import importlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo import Task
from zoo.parts.nn.cnn import CNN
from zoo.parts.nn.inputs import IndexInputs, Inputs, inputs_for
from zoo.parts.nn.mlp import MLP
from zoo.parts.nn.q_network import Head, Network, QNetwork
from zoo.parts.nn.target_cache import TargetCache
from zoo.parts.replay.image_frames import ImageInputs, sees_images
from zoo_dqn.dotted_paths import check_defined, split

BUILT_IN = ("mlp", "cnn", "recurrent")
TORCH_MODULE = "zoo_dqn.torch_network"


@dataclass(frozen=True)
class NetworkConfig:
    """The parameters that describe a network and its optimiser."""

    network: str
    network_kwargs: Mapping[str, Any]
    net_arch: Sequence[int]
    sequence_length: int
    dueling: bool
    layer_norm: bool
    device: str
    batch_size: int
    max_grad_norm: float
    capacity: int  # of the replay buffer


def checked_name(network: str) -> str:
    if network not in BUILT_IN:
        module, name = split(network)
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise ValueError(f"use {', '.join(BUILT_IN)}, or a path such as 'my_file.MyNetwork'")
        check_defined(network)
    return network


def is_compiled(network: str, device: str) -> bool:
    return network in ("mlp", "cnn") and device == "cpu"


def modules_needed(network: str, device: str) -> list[str]:
    """The modules that a network needs, and that no import statement names."""
    if is_compiled(network, device):
        return []
    if network in BUILT_IN:
        return [TORCH_MODULE]
    parts = split(network)[0].split(".")
    return [TORCH_MODULE, *itertools.accumulate(parts, "{}.{}".format)]


def make_inputs(task: Task, config: NetworkConfig) -> Inputs | ImageInputs:
    if sees_images(task):
        return ImageInputs(task.observation_space.shape or ())
    return inputs_for(task, spelt_out=not is_compiled(config.network, config.device))


def make_network(
    task: Task, inputs: Inputs | ImageInputs, config: NetworkConfig, rng: np.random.Generator
) -> Network:
    head = Head(task.n_actions, config.dueling)
    n_keys = config.capacity if task.observation_space.shape else task.n_observations
    target_cache = TargetCache(n_keys, task.n_actions, config.batch_size)
    shape = task.observation_space.shape or (inputs.size,)
    if is_compiled(config.network, config.device):
        sizes, rows = [*config.net_arch, head.n_outputs], config.batch_size

        def make() -> MLP:
            if config.network == "cnn":
                return CNN(shape, sizes, rows, rng)
            one_hot = isinstance(inputs, IndexInputs)
            return MLP([inputs.size, *sizes], rows, one_hot, rng, config.layer_norm)

        return QNetwork(make, head, target_cache, config.max_grad_norm)
    torch_network = importlib.import_module(TORCH_MODULE)
    network: Network = torch_network.make_network(shape, head, target_cache, config, rng)
    return network
