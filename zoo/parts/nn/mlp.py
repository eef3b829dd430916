"""A multilayer perceptron with ReLUs, and its backpropagation."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled, interpreted, not_inlined
from zoo.parts.nn.layer_norm import LayerNorm
from zoo.parts.nn.matrices import ZERO, Floats, matrix, multiply_add, transpose
from zoo.parts.nn.weights import Weights


@compiled
class Linear:
    """`outputs = inputs @ by_input + bias`, with the buffers for its gradients.

    `weight` is laid out so that what is often zero picks its rows. In the first layer that is an
    input, and `weight` is `by_input`. In the others it is an output's gradient: `weight` is
    [out, in], and `by_input` is a transposed copy.
    """

    def __init__(
        self, n_in: int, n_out: int, batch_size: int, first: bool = False, one_hot: bool = False
    ) -> None:
        self.n_in, self.n_out, self.batch_size = n_in, n_out, batch_size
        self.first, self.one_hot = first, one_hot
        self.weight = Weights(n_in, n_out) if first else Weights(n_out, n_in)
        self.by_input = self.weight.values if first else matrix(n_in, n_out)
        self.bias = Weights(1, n_out)
        self.outputs, self.output_gradient = matrix(batch_size, n_out), matrix(batch_size, n_out)
        self.zeros = matrix(1, n_in)[:1]
        self.transposed = matrix(0 if one_hot else self.weight.rows, batch_size)

    def refresh(self) -> None:
        if not self.first:
            transpose(self.by_input, self.weight.values, self.n_out, self.n_in)

    def forward(self, inputs: Floats, rows: int, rectify: bool) -> None:
        bias = self.bias.values[:1]
        if self.one_hot:
            for row in range(rows):
                state = int(inputs[row, 0])
                for j in range(self.bias.width):
                    total = bias[0, j] + self.by_input[state, j]
                    self.outputs[row, j] = ZERO if rectify & (total < 0) else total
        else:
            shape = rows, self.n_in, self.n_out
            multiply_add(self.outputs, bias, inputs, self.by_input, shape, rectify)

    def add_gradients(self, inputs: Floats) -> None:
        weight, delta, rows = self.weight, self.output_gradient, self.batch_size
        self.bias.wake(0)
        for row in range(rows):
            for j in range(self.bias.width):
                self.bias.gradient[0, j] += delta[row, j]
        if self.one_hot:
            for row in range(rows):
                state = int(inputs[row, 0])
                weight.wake(state)
                for j in range(weight.width):
                    weight.gradient[state, j] += delta[row, j]
            return
        sparse, dense = (inputs, delta) if self.first else (delta, inputs)
        transpose(self.transposed, sparse, rows, weight.rows)
        shape = weight.rows, rows, weight.columns
        multiply_add(weight.gradient, weight.gradient, self.transposed, dense, shape, False)
        for unit in range(weight.rows):
            if not weight.is_awake[unit] and any_nonzero(self.transposed, unit, rows):
                weight.wake(unit)

    def pass_back(self, input_gradient: Floats) -> None:
        delta, shape = self.output_gradient, (self.batch_size, self.n_out, self.n_in)
        multiply_add(input_gradient, self.zeros, delta, self.weight.values, shape, False)

    def gate(self) -> None:
        """Take `output_gradient` back through the ReLU."""
        for row in range(self.batch_size):
            for j in range(self.bias.width):
                # A product: LLVM makes a choice into a masked store, which is slow on AMD's chips.
                self.output_gradient[row, j] *= np.float32(self.outputs[row, j] > 0)

    @interpreted
    def unpadded(self, weight: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Views of values or of gradients, with the weight as [out, in], as in PyTorch."""
        return (weight.T if self.first else weight)[: self.n_out, : self.n_in], bias[
            0, : self.n_out
        ]


@compiled
def any_nonzero(a: Floats, row: int, columns: int) -> bool:
    found = False
    for j in range(columns):
        found |= a[row, j] != 0
    return found


@compiled
class MLP:
    """Linear layers of the given sizes with ReLUs between them, initialised as PyTorch's are.

    With `one_hot`, an input row holds only the place of its 1. `layer_norm` normalises the first
    hidden layer. Set `changed` after changing any of the `parameters`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        batch_size: int,
        one_hot: bool,
        rng: np.random.Generator,
        layer_norm: bool = False,
    ) -> None:
        self.input_width = 1 if one_hot else sizes[0]
        (n_in, n_out), *others = itertools.pairwise(sizes)
        self.norm = LayerNorm(n_out if layer_norm and others else 0, batch_size)
        first = Linear(n_in, n_out, batch_size, first=True, one_hot=one_hot)
        self.assemble([first, *(Linear(n_in, n_out, batch_size) for n_in, n_out in others)], rng)

    @interpreted
    def assemble(self, layers: list[Linear], rng: np.random.Generator) -> None:
        self.layers, self.output_gradient = layers, layers[-1].output_gradient
        self.parameters = [each for layer in layers for each in (layer.weight, layer.bias)]
        self.changed = True
        for layer in layers:
            bound = 1 / math.sqrt(layer.n_in)
            for array in layer.unpadded(layer.weight.values, layer.bias.values):
                array.T[...] = rng.uniform(-bound, bound, array.T.shape)

    @interpreted
    def input_rows(self, count: int) -> NDArray[Any]:
        return matrix(count, self.input_width)

    def refresh(self) -> None:
        if self.changed:
            for depth in range(len(self.layers)):
                self.layers[depth].refresh()
            self.changed = False

    @not_inlined
    def forward(self, inputs: NDArray[Any], rows: int) -> Floats:
        """The outputs for the first `rows` rows of `inputs`, valid until the next call."""
        self.refresh()
        for depth in range(len(self.layers)):
            normalised = depth == 0 and self.norm.size > 0
            self.layers[depth].forward(
                inputs, rows, depth < len(self.layers) - 1 and not normalised
            )
            inputs = self.layers[depth].outputs
            if normalised:
                self.norm.forward(inputs, rows)
        return inputs

    @not_inlined
    def backward(self, inputs: NDArray[Any]) -> None:
        """Add to the gradients, after a whole batch's `forward` and with `output_gradient` set."""
        for depth in range(len(self.layers) - 1, -1, -1):
            layer, below = self.layers[depth], self.layers[depth - 1]
            layer.add_gradients(below.outputs if depth else inputs)
            if depth:
                layer.pass_back(below.output_gradient)
                below.gate()
            if depth == 1 and self.norm.size:
                self.norm.backward(below.output_gradient)

    @interpreted
    def shaped(self, depth: int, weight: Floats) -> Floats:
        return weight

    @interpreted
    def arrays(self) -> dict[str, Floats]:
        """Views of the parameters, which may be written to until the next `forward`."""
        self.changed = True
        views: dict[str, Floats] = {}
        for depth, layer in enumerate(self.layers):
            weight, bias = layer.unpadded(layer.weight.values, layer.bias.values)
            views |= {f"{depth}.weight": self.shaped(depth, weight), f"{depth}.bias": bias}
        return views
