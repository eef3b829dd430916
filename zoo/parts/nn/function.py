"""An MLP with the interface of `LinearFunction`, for agents that can use either."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task
from zoo.interface.decorators import compiled, interpreted
from zoo.parts.nn.adam import Adam
from zoo.parts.nn.inputs import IndexInputs, inputs_for
from zoo.parts.nn.mlp import MLP

ROWS = 32  # steps whose gradients are found together
MAX_GRAD_NORM = 10.0


@compiled
class NeuralFunction:
    """`ascend` only gathers gradients. `commit` takes one Adam step of size α on their mean."""

    def __init__(
        self, task: Task, hidden: Sequence[int], n_outputs: int, rng: np.random.Generator
    ) -> None:
        self.inputs = inputs_for(task)
        one_hot = isinstance(self.inputs, IndexInputs)
        self.network = MLP([self.inputs.size, *hidden, n_outputs], ROWS, one_hot, rng)
        self.optimiser = Adam(self.network.parameters, 0.0, MAX_GRAD_NORM)
        self.single, self.batch = self.network.input_rows(1), self.network.input_rows(ROWS)
        self.out = np.zeros(n_outputs)
        self.rows = self.gathered = 0
        self.visits = 0.0

    def value(self, observation: Any, output: int) -> float:
        return float(self.values(observation)[output])

    def values(self, observation: Any) -> NDArray[np.float64]:
        self.inputs.write(self.single, 0, observation)
        outputs = self.network.forward(self.single, 1)
        for output in range(len(self.out)):
            self.out[output] = outputs[0, output]
        return self.out

    def visit(self, observation: Any, output: int, weight: float) -> float:
        """A network has no separate states, so all visits count together."""
        self.visits += weight
        return self.visits

    def ascend(
        self, observation: Any, gradient: NDArray[np.float64], scale: float, alpha: float
    ) -> None:
        self.inputs.write(self.batch, self.rows, observation)
        for output in range(len(gradient)):
            self.network.output_gradient[self.rows, output] = -scale * gradient[output]
        self.optimiser.learning_rate = alpha
        self.rows += 1
        self.gathered += 1
        if self.rows == ROWS:
            self.backpropagate()

    def backpropagate(self) -> None:
        self.network.forward(self.batch, self.rows)
        self.network.backward(self.batch)
        self.network.output_gradient.fill(0)  # so rows that are left over add nothing
        self.rows = 0

    def commit(self) -> None:
        if self.rows:
            self.backpropagate()
        self.optimiser.step(1 / self.gathered)
        self.network.changed = True
        self.gathered = 0

    @interpreted
    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.network.arrays()
