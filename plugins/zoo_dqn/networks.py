"""Chooses `dqn`'s network.

A run's key follows import statements, and a run whose code imports PyTorch pays seconds for it. So
the PyTorch side is imported by name, and only the runs that use it declare it.
"""

import importlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo import Task
from zoo.parts.nn.cnn import CNN
from zoo.parts.nn.image_inputs import ImageInputs, sees_images
from zoo.parts.nn.inputs import IndexInputs, Inputs, inputs_for
from zoo.parts.nn.mlp import MLP
from zoo.parts.nn.q_network import Head, Network, QNetwork
from zoo.parts.nn.target_cache import TargetCache
from zoo_dqn.dotted_paths import check_defined, split

BUILT_IN = ("mlp", "cnn", "recurrent")
TORCH_SIDE = "zoo_dqn.torch_network"


@dataclass(frozen=True)
class Design:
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


def modules_behind(network: str, device: str) -> list[str]:
    if is_compiled(network, device):
        return []
    if network in BUILT_IN:
        return [TORCH_SIDE]
    parts = split(network)[0].split(".")
    return [TORCH_SIDE, *itertools.accumulate(parts, "{}.{}".format)]


def make_inputs(task: Task, design: Design) -> Inputs | ImageInputs:
    if sees_images(task):
        return ImageInputs(task.observation_space.shape or ())
    return inputs_for(task, spelt_out=not is_compiled(design.network, design.device))


def make_network(
    task: Task, inputs: Inputs | ImageInputs, design: Design, rng: np.random.Generator
) -> Network:
    head = Head(task.n_actions, design.dueling)
    n_keys = design.capacity if task.observation_space.shape else task.n_observations
    kept = TargetCache(n_keys, task.n_actions, design.batch_size)
    shape = task.observation_space.shape or (inputs.size,)
    if is_compiled(design.network, design.device):
        sizes, rows = [*design.net_arch, head.n_outputs], design.batch_size

        def make() -> MLP:
            if design.network == "cnn":
                return CNN(shape, sizes, rows, rng)
            one_hot = isinstance(inputs, IndexInputs)
            return MLP([inputs.size, *sizes], rows, one_hot, rng, design.layer_norm)

        return QNetwork(make, head, kept, design.max_grad_norm)
    torch_side = importlib.import_module(TORCH_SIDE)
    network: Network = torch_side.make_network(shape, head, kept, design, rng)
    return network
