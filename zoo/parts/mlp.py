"""A multilayer perceptron with ReLUs, and its backpropagation."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from zoo.marks import compiled, interpreted
from zoo.parts.matrices import Floats, aligned_zeros, matrix, multiply_add, padded_shape, transpose

ZERO = np.float32(0)
SEGMENT = 64  # each layer's parameters start at a multiple of this, and so stay aligned


def parameter_count(n_in: int, n_out: int) -> int:
    """Room for a layer's padded weights, and a further row for its bias."""
    rows, columns = padded_shape(n_in, n_out)
    return math.ceil((rows + 1) * columns / SEGMENT) * SEGMENT


def split(flat: Floats, n_in: int, n_out: int) -> tuple[Floats, Floats]:
    rows, columns = padded_shape(n_in, n_out)
    table = flat[: (rows + 1) * columns].reshape(rows + 1, columns)
    return table[:rows], table[rows]


@compiled
class Linear:
    """`outputs = inputs @ weight + bias`, with the buffers for its gradients."""

    def __init__(
        self, n_in: int, n_out: int, batch_size: int, parameters: Floats, gradients: Floats
    ) -> None:
        self.n_in, self.n_out = n_in, n_out
        self.weight, self.bias = split(parameters, n_in, n_out)
        self.weight_gradient, self.bias_gradient = split(gradients, n_in, n_out)
        self.outputs = matrix(batch_size, n_out)
        self.output_gradient = matrix(batch_size, n_out)
        self.inputs_transposed = matrix(n_in, batch_size)
        self.weight_transposed = matrix(n_out, n_in)

    def forward(self, inputs: Floats, rows: int) -> None:
        for row in range(rows):
            for j in range(len(self.bias)):
                self.outputs[row, j] = self.bias[j]
        multiply_add(self.outputs, inputs, self.weight, rows, self.n_in, self.n_out)

    def rectify(self, rows: int) -> None:
        for row in range(rows):
            for j in range(len(self.bias)):
                self.outputs[row, j] = max(self.outputs[row, j], ZERO)

    def add_gradients(self, inputs: Floats, rows: int) -> None:
        delta, transposed = self.output_gradient, self.inputs_transposed
        transpose(transposed, inputs, rows, self.n_in)
        multiply_add(self.weight_gradient, transposed, delta, self.n_in, rows, self.n_out)
        for row in range(rows):
            for j in range(len(self.bias)):
                self.bias_gradient[j] += delta[row, j]

    def pass_back(self, below: "Linear", rows: int) -> None:
        """Set the gradient at the layer below, through its ReLU."""
        delta, transposed = below.output_gradient, self.weight_transposed
        delta.fill(0)
        transpose(transposed, self.weight, self.n_in, self.n_out)
        multiply_add(delta, self.output_gradient, transposed, rows, self.n_out, self.n_in)
        for row in range(rows):
            for j in range(len(below.bias)):
                delta[row, j] = delta[row, j] if below.outputs[row, j] > 0 else ZERO


@compiled
class MLP:
    """Linear layers of the given sizes with ReLUs between them, initialised as PyTorch's are.

    All parameters are views of the flat array `parameters`, and likewise for `gradients`.
    """

    def __init__(self, sizes: Sequence[int], batch_size: int, rng: np.random.Generator) -> None:
        shapes = list(itertools.pairwise(sizes))
        ends = list(itertools.accumulate((parameter_count(*shape) for shape in shapes), initial=0))
        self.batch_size = batch_size
        self.parameters, self.gradients = aligned_zeros(ends[-1]), aligned_zeros(ends[-1])
        self.layers = [
            Linear(n_in, n_out, batch_size, self.parameters[start:end], self.gradients[start:end])
            for (n_in, n_out), (start, end) in zip(shapes, itertools.pairwise(ends), strict=True)
        ]
        self.output_gradient = self.layers[-1].output_gradient
        for layer in self.layers:
            bound = 1 / math.sqrt(layer.n_in)
            for array in (layer.weight[: layer.n_in, : layer.n_out], layer.bias[: layer.n_out]):
                array[...] = rng.uniform(-bound, bound, array.shape)

    def forward(self, inputs: Floats, rows: int) -> Floats:
        """The outputs for the first `rows` rows of `inputs`, valid until the next call."""
        for depth in range(len(self.layers)):
            layer = self.layers[depth]
            layer.forward(inputs, rows)
            if depth < len(self.layers) - 1:
                layer.rectify(rows)
            inputs = layer.outputs
        return inputs

    def backward(self, inputs: Floats) -> None:
        """Add to `gradients`, after a whole batch's `forward` and with `output_gradient` set."""
        for depth in range(len(self.layers) - 1, -1, -1):
            layer = self.layers[depth]
            layer.add_gradients(
                self.layers[depth - 1].outputs if depth else inputs, self.batch_size
            )
            if depth:
                layer.pass_back(self.layers[depth - 1], self.batch_size)

    @interpreted
    def arrays(self) -> dict[str, Floats]:
        """Views of the parameters without padding; weights are [out, in], as in PyTorch."""
        views = {}
        for depth, layer in enumerate(self.layers):
            views[f"{depth}.weight"] = layer.weight[: layer.n_in, : layer.n_out].T
            views[f"{depth}.bias"] = layer.bias[: layer.n_out]
        return views
