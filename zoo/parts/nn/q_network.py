"""Action values from a network, with a target network and an optimiser."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled, interpreted
from zoo.parts.nn.adam import Adam
from zoo.parts.nn.matrices import Floats
from zoo.parts.nn.mlp import MLP
from zoo.parts.nn.target_cache import TargetCache


class Network(Protocol):
    """What deep Q-learning needs of a network.

    Values come as `[row, action]`, perhaps padded, and are valid until that network's next call.
    """

    def input_rows(self, count: int) -> NDArray[Any]:
        """Room for that many inputs."""

    def values(self, inputs: NDArray[Any], rows: int) -> Floats: ...

    def target_values(self, inputs: NDArray[Any], keys: NDArray[np.int64]) -> Floats:
        """There is a key for each row. Inputs with equal keys are equal, in any batch."""

    def training_values(self, inputs: NDArray[Any], rows: int) -> Floats:
        """`values`, keeping what `backward` needs."""

    def backward(
        self, inputs: NDArray[Any], actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        """Backpropagate. `slopes[row]` is ∂loss / ∂Q(row, its action)."""

    def step(self, learning_rate: float) -> None:
        """Descend, using up the gradient."""

    def update_target(self, tau: float) -> None:
        """Move the target network the share `tau` of the way to the online one."""

    def arrays(self) -> dict[str, NDArray[Any]]: ...

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None: ...


@compiled
class Head:
    """Turns a network's outputs into action values.

    A dueling network (Wang et al., 2016) has one more output, the state's value, and gives
    Q(s, a) = V(s) + A(s, a) − the mean of A(s, ·).
    """

    def __init__(self, n_actions: int, dueling: bool) -> None:
        self.n_actions, self.dueling, self.n_outputs = n_actions, dueling, n_actions + dueling

    def combine(self, outputs: Floats, rows: int) -> Floats:
        if self.dueling:
            for row in range(rows):
                total = np.float32(0)
                for action in range(self.n_actions):
                    total += outputs[row, action]
                shift = outputs[row, self.n_actions] - total / np.float32(self.n_actions)
                for action in range(self.n_actions):
                    outputs[row, action] += shift
        return outputs

    def pass_back(
        self, gradient: Floats, actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        """Set the gradient at the outputs, from that at each row's action value."""
        gradient.fill(0)
        for row in range(len(actions)):
            if self.dueling:
                for action in range(self.n_actions):
                    gradient[row, action] = -slopes[row] / self.n_actions
                gradient[row, self.n_actions] = slopes[row]
            gradient[row, actions[row]] += slopes[row]


@compiled
class QNetwork:
    """The compiled MLP or CNN as a `Network`. `make` gives one with the head's outputs."""

    def __init__(
        self,
        make: Callable[[], MLP],
        head: Head,
        kept: TargetCache,
        max_grad_norm: float,
    ) -> None:
        self.online, self.target, self.head, self.kept = make(), make(), head, kept
        for copy, original in zip(self.target.parameters, self.online.parameters, strict=True):
            copy.values[:] = original.values
        self.optimiser = Adam(self.online.parameters, 0.0, max_grad_norm)
        self.unknown_inputs = self.input_rows(len(kept.missing))
        self.in_sync = True

    @interpreted
    def input_rows(self, count: int) -> NDArray[Any]:
        return self.online.input_rows(count)

    def values(self, inputs: NDArray[Any], rows: int) -> Floats:
        return self.head.combine(self.online.forward(inputs, rows), rows)

    def target_values(self, inputs: NDArray[Any], keys: NDArray[np.int64]) -> Floats:
        rows = self.kept.look_up(keys)
        for i in range(rows):
            row = self.kept.missing[i]
            for j in range(self.target.input_width):
                self.unknown_inputs[i, j] = inputs[row, j]
        found = self.head.combine(self.target.forward(self.unknown_inputs, rows), rows)
        return self.kept.complete(keys, found)

    def training_values(self, inputs: NDArray[Any], rows: int) -> Floats:
        return self.values(inputs, rows)

    def backward(
        self, inputs: NDArray[Any], actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        self.head.pass_back(self.online.output_gradient, actions, slopes)
        self.online.backward(inputs)

    def step(self, learning_rate: float) -> None:
        self.optimiser.learning_rate = learning_rate
        self.optimiser.step(1.0)
        self.online.changed, self.in_sync = True, False

    def update_target(self, tau: float) -> None:
        if not self.in_sync:
            for i in range(len(self.target.parameters)):
                self.target.parameters[i].move_towards(self.online.parameters[i], tau)
            self.target.changed, self.in_sync = True, tau == 1
            self.kept.forget()

    @interpreted
    def arrays(self) -> dict[str, Floats]:
        return self.online.arrays()

    @interpreted
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self.arrays().items():
            array[...] = arrays[name].reshape(array.shape)
        self.in_sync = False
