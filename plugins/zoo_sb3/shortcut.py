"""A deployed MLP in NumPy. For one observation, PyTorch takes ten times as long to get going."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Shortcut:
    """Linear, ReLU and Tanh modules, whose weights it reads in place as they are trained."""

    def __init__(self, modules: Iterable[Any], one_hot: bool) -> None:
        self.one_hot = one_hot
        self.layers = [
            (type(each).__name__, [weights.detach().numpy().T for weights in each.parameters()])
            for each in modules
        ]

    def outputs(self, observations: Any) -> NDArray[np.float32]:
        """For one observation, or a stack of them."""
        x, by_index = observations, self.one_hot
        for kind, parameters in self.layers:
            if kind == "Linear":
                weights, bias = parameters
                x, by_index = (weights[x] if by_index else x.dot(weights)) + bias, False
            else:
                x = np.tanh(x) if kind == "Tanh" else np.maximum(x, 0)
        return np.asarray(x)
