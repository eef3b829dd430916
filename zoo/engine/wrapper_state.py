"""The numbers that wrappers have learned, such as a running mean, which a policy depends on."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo.config.environments import Env, layers

PREFIX = "wrappers/"  # of their names, among the agent's own arrays


def places(env: Env, base: type) -> Iterator[tuple[str, Any, str]]:
    """For each number or array in the wrappers above `base`: its name, its holder and attribute."""
    above = itertools.takewhile(lambda layer: not isinstance(layer, base), layers(env))
    for depth, layer in enumerate(above):
        holders = {"": layer}
        for name, part in vars(layer).items():
            if hasattr(part, "__dict__") and not isinstance(part, gymnasium.Env | gymnasium.Space):
                holders[f"{name}."] = part
        for path, holder in holders.items():
            for name, value in list(vars(holder).items()):
                numeric = isinstance(value, np.ndarray | np.number) and value.dtype.kind in "iuf"
                if (numeric or type(value) in (int, float)) and not callable(holder):
                    yield f"{PREFIX}{depth}/{path}{name}", holder, name


def state_of(env: Env, base: type) -> dict[str, NDArray[Any]]:
    return {key: np.asarray(getattr(holder, name)) for key, holder, name in places(env, base)}


def restore_state(env: Env, base: type, arrays: Mapping[str, NDArray[Any]]) -> None:
    """And stop the wrappers from learning any more, as scoring does."""
    for key, holder, name in places(env, base):
        if key in arrays:
            is_array = arrays[key].ndim or isinstance(getattr(holder, name), np.ndarray)
            setattr(holder, name, arrays[key].copy() if is_array else arrays[key].item())
    for layer in layers(env):
        if hasattr(layer, "update_running_mean"):
            layer.update_running_mean = False
