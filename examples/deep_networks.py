"""A custom network for dqn, used in deep.yaml."""

from torch import nn


def normalised_mlp(shape: tuple[int, ...], n_outputs: int, width: int = 64) -> nn.Module:
    """`dqn` passes the shape of one observation, the number of outputs, and `network_kwargs`."""
    return nn.Sequential(
        nn.Linear(shape[0], width),
        nn.LayerNorm(width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, n_outputs),
    )
