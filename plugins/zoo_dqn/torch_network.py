"""A PyTorch module as `dqn`'s network. Only the runs that use one import this."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from zoo import compiled
from zoo.parts.nn.matrices import Floats
from zoo.parts.nn.q_network import Head, Network
from zoo.parts.nn.target_cache import TargetCache
from zoo_dqn.networks import NetworkConfig
from zoo_dqn.torch_modules import Shape, make_module


@compiled  # only its head is compiled; the rest stays in Python
class TorchNetwork:
    """A `Network` whose gradients come from autograd, starting at the module's outputs."""

    def __init__(
        self,
        shape: Shape,
        head: Head,
        target_cache: TargetCache,
        config: NetworkConfig,
        rng: np.random.Generator,
    ) -> None:
        self.target_cache = target_cache
        self.shape, self.size, self.head, self.config = shape, math.prod(shape), head, config
        self.dtype = np.uint8 if len(shape) == 3 else np.float32
        self.device = torch.device(config.device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**63)))
            self.online = make_module(shape, head.n_outputs, config).to(self.device).eval()
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.parameters = [each for each in self.online.parameters() if each.requires_grad]
        self.optimiser = torch.optim.Adam(self.parameters, fused=True)
        self.outputs = torch.empty(0)  # of the latest training pass

    def input_rows(self, count: int) -> NDArray[Any]:
        return np.zeros((count, self.size), self.dtype)

    def tensor(self, rows: NDArray[Any]) -> Tensor:
        # Images travel to the device as bytes, a quarter of the size.
        inputs = torch.from_numpy(rows).to(self.device).reshape(-1, *self.shape)
        return inputs.float().div_(255) if inputs.dtype == torch.uint8 else inputs

    def forward(self, module: nn.Module, inputs: NDArray[Any], rows: int) -> Tensor:
        outputs: Tensor = module(self.tensor(inputs[:rows]))
        return outputs

    def action_values(self, outputs: Tensor) -> Floats:
        # A copy, because the head works in place and autograd may need the outputs.
        array = np.array(outputs.numpy(force=True), np.float32, order="C")
        return self.head.combine(array, len(array))

    def values(self, inputs: NDArray[Any], rows: int) -> Floats:
        with torch.no_grad():
            return self.action_values(self.forward(self.online, inputs, rows))

    def target_values(self, inputs: NDArray[Any], keys: NDArray[np.int64]) -> Floats:
        with torch.no_grad():
            # No caching if a user's module may be random, or if the input is a whole sequence.
            if self.config.network not in ("mlp", "cnn"):
                return self.action_values(self.forward(self.target, inputs, len(keys)))
            found = self.target_cache.values
            if rows := self.target_cache.look_up(keys):
                unknown = inputs[self.target_cache.missing[:rows]]
                found = self.action_values(self.forward(self.target, unknown, rows))
            return self.target_cache.complete(keys, found)

    def training_values(self, inputs: NDArray[Any], rows: int) -> Floats:
        # Dropout and batch normalisation are in training mode for this pass alone.
        self.outputs = self.forward(self.online.train(), inputs, rows)
        self.online.eval()
        return self.action_values(self.outputs)

    def backward(
        self, inputs: NDArray[Any], actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        gradient = np.empty(self.outputs.shape, np.float32)
        self.head.pass_back(gradient, actions, slopes)
        torch.autograd.backward(self.outputs, torch.from_numpy(gradient).to(self.outputs))

    def step(self, learning_rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = learning_rate
        nn.utils.clip_grad_norm_(self.parameters, self.config.max_grad_norm, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def update_target(self, tau: float) -> None:
        with torch.no_grad():
            for old, new in zip(self.target.parameters(), self.online.parameters(), strict=True):
                old.lerp_(new, tau)
            for statistic, latest in zip(self.target.buffers(), self.online.buffers(), strict=True):
                statistic.copy_(latest)
        self.target_cache.forget()

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: each.numpy(force=True) for name, each in self.online.state_dict().items()}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.online.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})


class SequenceNetwork(TorchNetwork):
    """A network whose inputs are sequences, laid out as `zoo.parts.replay.sequences` says."""

    def input_rows(self, count: int) -> NDArray[Any]:
        return np.zeros((count * self.config.sequence_length, self.size + 1), self.dtype)

    def forward(self, module: nn.Module, inputs: NDArray[Any], rows: int) -> Tensor:
        sequences = inputs.reshape(-1, self.config.sequence_length, self.size + 1)[:rows]
        in_use = sequences[:, :, -1] > 0
        observations = self.tensor(sequences[in_use, :-1])
        in_use = in_use[:, in_use.any(axis=0)]  # drop the padding beyond the longest sequence
        outputs: Tensor = module(observations, torch.from_numpy(in_use).to(self.device))
        return outputs


def make_network(
    shape: Shape,
    head: Head,
    target_cache: TargetCache,
    config: NetworkConfig,
    rng: np.random.Generator,
) -> Network:
    kind = SequenceNetwork if config.network == "recurrent" else TorchNetwork
    return kind(shape, head, target_cache, config, rng)
