"""Runs a policy's MLP in NumPy, which is ten times as fast as PyTorch for one observation."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray
from stable_baselines3.common import policies as on_policy
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.dqn import policies as dqn
from torch import nn

from zoo_sb3.spaces import is_image, parts_of

ACTOR_CRITICS = (on_policy.ActorCriticPolicy, on_policy.MultiInputActorCriticPolicy)
Q_POLICIES = (dqn.DQNPolicy, dqn.MultiInputPolicy)


class NumpyMlp:
    """A sequence of Linear, ReLU and Tanh modules. It shares their weights, so stays current."""

    def __init__(self, modules: Iterable[nn.Module], space: Space[Any]) -> None:
        self.space, self.by_index = space, type(space) is spaces.Discrete
        self.is_flat = type(space) is spaces.Box and len(space.shape) == 1 and space.dtype == "f4"
        self.layers = [
            # A bias is a row, which NumPy adds to a batch of one without broadcasting.
            (type(each), [np.atleast_2d(p.detach().numpy().T) for p in each.parameters()])
            for each in modules
        ]

    def __call__(self, batch: Any) -> NDArray[np.float32]:
        """Q-values, logits or means, with a row for each observation."""
        by_index = self.by_index  # a one-hot input picks a row of the first layer
        x: Any = batch if by_index or self.is_flat else features(self.space, batch)
        for kind, parameters in self.layers:
            if kind is nn.Linear:
                weights, bias = parameters
                x, by_index = (weights[x] if by_index else x.dot(weights)) + bias, False
            else:
                x = np.tanh(x) if kind is nn.Tanh else np.maximum(x, 0)
        return np.asarray(x)


def features(space: Space[Any], batch: Any) -> NDArray[np.float32]:
    """Flatten and one-hot encode a batch, as SB3's preprocessing and extractors do."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return np.asarray(batch, np.float32).reshape(len(batch), -1)
    if isinstance(space, spaces.Dict):
        return np.hstack([features(part, batch[key]) for key, part in space.items()])
    sizes = space.nvec if isinstance(space, spaces.MultiDiscrete) else [spaces.flatdim(space)]
    hot = batch.reshape(len(batch), -1) + np.cumsum([0, *sizes[:-1]])
    one_hot = np.zeros((len(batch), np.sum(sizes)), np.float32)
    np.put_along_axis(one_hot, hot.astype(np.intp), 1, axis=1)
    return one_hot


def numpy_mlp(policy: Any) -> NumpyMlp | None:
    """The NumPy version of one of SB3's own MLP policies on the CPU, otherwise None.

    A subclass gets None, because it may compute anything.
    """
    if type(policy) in Q_POLICIES:
        modules = list(policy.q_net.q_net)
    elif type(policy) in ACTOR_CRITICS and not policy.use_sde:
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    else:
        return None
    is_plain = (
        policy.device.type == "cpu"
        and policy.features_extractor_class in (FlattenExtractor, CombinedExtractor)
        and not any(policy.features_extractor_kwargs or ())
        and not any(map(is_image, parts_of(policy.observation_space)))
        and all(type(each) in (nn.Linear, nn.ReLU, nn.Tanh) for each in modules)
    )
    return NumpyMlp(modules, policy.observation_space) if is_plain else None
