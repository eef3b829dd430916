"""Action values from an MLP, with a target network and an optimiser."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zoo.marks import compiled, interpreted
from zoo.parts.adam import Adam
from zoo.parts.matrices import Floats
from zoo.parts.mlp import MLP


@compiled
class QNetwork:
    """Values come as `[row, action]` in a padded matrix, valid until that network's next call.

    A dueling network (Wang et al., 2016) has one more output, the state's value, and gives
    Q(s, a) = V(s) + A(s, a) − the mean of A(s, ·).
    """

    def __init__(
        self,
        sizes: Sequence[int],
        rng: np.random.Generator,
        *,
        dueling: bool,
        batch_size: int,
        learning_rate: float,
        max_grad_norm: float,
    ) -> None:
        self.n_actions, self.dueling = sizes[-1], dueling
        sizes = [*sizes[:-1], self.n_actions + dueling]
        self.online, self.target = MLP(sizes, batch_size, rng), MLP(sizes, batch_size, rng)
        self.target.parameters[:] = self.online.parameters
        self.optimiser = Adam(
            self.online.parameters, self.online.gradients, learning_rate, max_grad_norm
        )

    def values(self, inputs: Floats, rows: int) -> Floats:
        return self.combine(self.online.forward(inputs, rows), rows)

    def target_values(self, inputs: Floats, rows: int) -> Floats:
        return self.combine(self.target.forward(inputs, rows), rows)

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

    def backward(
        self, inputs: Floats, actions: NDArray[np.int64], slopes: NDArray[np.float64]
    ) -> None:
        """Backpropagate after `values(inputs)`. `slopes[row]` is ∂loss / ∂Q(row, its action)."""
        gradient = self.online.output_gradient
        gradient.fill(0)
        for row in range(len(actions)):
            if self.dueling:
                for action in range(self.n_actions):
                    gradient[row, action] = -slopes[row] / self.n_actions
                gradient[row, self.n_actions] = slopes[row]
            gradient[row, actions[row]] += slopes[row]
        self.online.backward(inputs)

    def step(self) -> None:
        self.optimiser.step()

    def update_target(self, tau: float) -> None:
        """Move the target network the share `tau` of the way to the online one."""
        keep, take = np.float32(1 - tau), np.float32(tau)
        online, target = self.online.parameters, self.target.parameters
        for i in range(len(target)):
            target[i] = keep * target[i] + take * online[i]

    @interpreted
    def arrays(self) -> dict[str, Floats]:
        return self.online.arrays()
