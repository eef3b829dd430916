"""The PyTorch modules that `dqn` can learn with. Each is made for an input shape and a width."""

import importlib
import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo import Unsuitable
from zoo.parts.nn.memory_estimates import CNN_WIDTH, CONVOLUTIONS, convolved_size
from zoo_dqn.dotted_paths import split
from zoo_dqn.networks import BUILT_IN, Design

Shape = tuple[int, ...]


def encoder(shape: Shape, widths: Sequence[int], cnn: bool) -> tuple[nn.Sequential, int]:
    """Hidden layers with ReLUs, and how many features they give."""
    layers: list[nn.Module] = []
    sizes = [math.prod(shape), *widths]
    if cnn:
        channels = shape[0]
        for n_out, kernel, stride in CONVOLUTIONS:
            convolution = nn.Conv2d(channels, n_out, kernel, stride)
            # The same sums in another layout, for which PyTorch has faster kernels.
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
        """`observations` has one for each true entry of `in_use[sequence, time]`, in order."""
        features = self.encoder(observations)
        sequences = features.new_zeros(*in_use.shape, features.shape[1])
        sequences[in_use] = features
        states = self.lstm(sequences)[0]
        outputs: Tensor = self.output(states[torch.arange(len(states)), in_use.sum(dim=1) - 1])
        return outputs


def make_module(shape: Shape, n_outputs: int, design: Design) -> nn.Module:
    if design.network not in BUILT_IN:
        return users_module(shape, n_outputs, design)
    if design.network == "recurrent":
        return Recurrent(shape, n_outputs, design.net_arch)
    layers, features = encoder(shape, design.net_arch, cnn=design.network == "cnn")
    if design.layer_norm and design.net_arch:  # between the first layer and its ReLU
        layers.insert(2, nn.LayerNorm(design.net_arch[0], elementwise_affine=False))
    return layers.append(nn.Linear(features, n_outputs))


def users_module(shape: Shape, n_outputs: int, design: Design) -> nn.Module:
    source, name = split(design.network)
    factory = getattr(importlib.import_module(source), name)
    module = factory(shape, n_outputs, **design.network_kwargs)
    if not isinstance(module, nn.Module):
        raise Unsuitable(f"'{design.network}' gave a {type(module).__name__}, not a torch Module")
    with torch.no_grad():  # this also sizes any lazy layers, before they are copied
        found = tuple(module.eval()(torch.zeros(2, *shape)).shape)
    if found != (2, n_outputs):
        problem = f"'{design.network}' maps 2 inputs to shape {found}, not {(2, n_outputs)}"
        raise Unsuitable(f"{problem}. Its second argument is the number of outputs")
    return module
