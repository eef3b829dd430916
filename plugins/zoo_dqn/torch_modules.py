"""The PyTorch modules that `dqn` can use, each made from an input shape and an output count."""

import importlib
import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo import Unsuitable
from zoo.parts.nn.memory_estimates import CNN_WIDTH, CONVOLUTIONS, convolved_size
from zoo_dqn.dotted_paths import split
from zoo_dqn.networks import BUILT_IN, NetworkConfig

Shape = tuple[int, ...]


def encoder(shape: Shape, widths: Sequence[int], cnn: bool) -> tuple[nn.Sequential, int]:
    """Return hidden layers with ReLUs, and the number of features that they output."""
    layers: list[nn.Module] = []
    sizes = [math.prod(shape), *widths]
    if cnn:
        channels = shape[0]
        for n_out, kernel, stride in CONVOLUTIONS:
            convolution = nn.Conv2d(channels, n_out, kernel, stride)
            # PyTorch has faster kernels for this memory layout.
            convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
            layers += [convolution, nn.ReLU(inplace=True)]
            channels = n_out
        sizes = [convolved_size(shape), CNN_WIDTH, *widths]
    layers.append(nn.Flatten())
    for n_in, n_out in itertools.pairwise(sizes):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers), sizes[-1]


class Recurrent(nn.Module):
    """An LSTM over each sequence's encoded observations (Hausknecht and Stone, 2015)."""

    def __init__(self, shape: Shape, n_outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder, features = encoder(shape, widths[:-1], cnn=len(shape) == 3)
        self.lstm = nn.LSTM(features, widths[-1], batch_first=True)
        self.output = nn.Linear(widths[-1], n_outputs)

    def forward(self, observations: Tensor, in_use: Tensor) -> Tensor:
        """`observations` has a row for each true entry of `in_use[sequence, time]`, in order."""
        features = self.encoder(observations)
        sequences = features.new_zeros(*in_use.shape, features.shape[1])
        sequences[in_use] = features
        states = self.lstm(sequences)[0]
        outputs: Tensor = self.output(states[torch.arange(len(states)), in_use.sum(dim=1) - 1])
        return outputs


def make_module(shape: Shape, n_outputs: int, config: NetworkConfig) -> nn.Module:
    if config.network not in BUILT_IN:
        return users_module(shape, n_outputs, config)
    if config.network == "recurrent":
        return Recurrent(shape, n_outputs, config.net_arch)
    layers, features = encoder(shape, config.net_arch, cnn=config.network == "cnn")
    if config.layer_norm and config.net_arch:  # between the first layer and its ReLU
        layers.insert(2, nn.LayerNorm(config.net_arch[0], elementwise_affine=False))
    return layers.append(nn.Linear(features, n_outputs))


def users_module(shape: Shape, n_outputs: int, config: NetworkConfig) -> nn.Module:
    source, name = split(config.network)
    factory = getattr(importlib.import_module(source), name)
    module = factory(shape, n_outputs, **config.network_kwargs)
    if not isinstance(module, nn.Module):
        raise Unsuitable(f"'{config.network}' gave a {type(module).__name__}, not a torch Module")
    with torch.no_grad():  # this also sizes any lazy layers, before they are copied
        found = tuple(module.eval()(torch.zeros(2, *shape)).shape)
    if found != (2, n_outputs):
        problem = f"'{config.network}' maps 2 inputs to shape {found}, not {(2, n_outputs)}"
        raise Unsuitable(f"{problem}. Its second argument is the number of outputs")
    return module
