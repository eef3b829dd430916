"""Action values from a network, with a target network and an optimiser."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.marks import compiled, interpreted
from zoo.parts.adam import Adam
from zoo.parts.matrices import Floats, matrix
from zoo.parts.mlp import MLP


class Network(Protocol):
    """What deep Q-learning needs of a network.

    Values come as `[row, action]`, perhaps padded, and are valid until that network's next call.
    """

    def input_rows(self, count: int) -> NDArray[Any]:
        """Room for that many inputs."""

    def values(self, inputs: NDArray[Any], rows: int) -> Floats: ...

    def target_values(self, inputs: NDArray[Any], rows: int) -> Floats: ...

    def training_values(self, inputs: NDArray[Any], rows: int) -> Floats:
        """`values`, keeping what `backward` needs."""

    def backward(
        self, inputs: NDArray[Any], actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        """Backpropagate. `slopes[row]` is ∂loss / ∂Q(row, its action)."""

    def step(self) -> None:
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
    """The compiled MLP as a `Network`. `sizes` are those of its input and its hidden layers."""

    def __init__(
        self,
        sizes: Sequence[int],
        head: Head,
        rng: np.random.Generator,
        *,
        batch_size: int,
        learning_rate: float,
        max_grad_norm: float,
    ) -> None:
        self.head, self.input_size = head, sizes[0]
        sizes = [*sizes, head.n_outputs]
        self.online, self.target = MLP(sizes, batch_size, rng), MLP(sizes, batch_size, rng)
        self.target.parameters[:] = self.online.parameters
        self.optimiser = Adam(
            self.online.parameters, self.online.gradients, learning_rate, max_grad_norm
        )

    @interpreted
    def input_rows(self, count: int) -> Floats:
        return matrix(count, self.input_size)

    def values(self, inputs: Floats, rows: int) -> Floats:
        return self.head.combine(self.online.forward(inputs, rows), rows)

    def target_values(self, inputs: Floats, rows: int) -> Floats:
        return self.head.combine(self.target.forward(inputs, rows), rows)

    def training_values(self, inputs: Floats, rows: int) -> Floats:
        return self.values(inputs, rows)

    def backward(
        self, inputs: Floats, actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        self.head.pass_back(self.online.output_gradient, actions, slopes)
        self.online.backward(inputs)

    def step(self) -> None:
        self.optimiser.step()

    def update_target(self, tau: float) -> None:
        keep, take = np.float32(1 - tau), np.float32(tau)
        online, target = self.online.parameters, self.target.parameters
        for i in range(len(target)):
            target[i] = keep * target[i] + take * online[i]

    @interpreted
    def arrays(self) -> dict[str, Floats]:
        return self.online.arrays()

    @interpreted
    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self.arrays().items():
            array[...] = arrays[name]
