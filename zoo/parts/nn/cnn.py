"""The CNN of Mnih et al. (2015), as the MLP's layers over patches of an image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.decorators import compiled, not_inlined
from zoo.parts.nn.matrices import Floats, matrix
from zoo.parts.nn.memory_estimates import CNN_WIDTH, CONVOLUTIONS
from zoo.parts.nn.mlp import MLP, Linear


@compiled
class Patches:
    """What a kernel sees at each of its places in each image, as the rows of a matrix.

    A patch is laid out as [line, column, channel]. Images come as a matrix with a row for each
    pixel, which may be padded only if the kernel is one pixel wide.
    """

    def __init__(
        self, shape: Sequence[int], kernel: Sequence[int], stride: int, batch_size: int
    ) -> None:
        channels, height, width = shape
        self.extent = (*kernel, channels)
        self.lines, self.line_size, self.image_width = kernel[0], kernel[1] * channels, width
        pixels = np.arange(batch_size * height * width).reshape(batch_size, height, width)
        corners = pixels[:, : height - kernel[0] + 1 : stride, : width - kernel[1] + 1 : stride]
        self.grid, self.count, self.corners = corners.shape[1:], corners[0].size, corners.flatten()
        self.rows = matrix(len(self.corners), math.prod(self.extent))

    def gather(self, images: Floats, n_images: int) -> None:
        flat = images.ravel()
        for row in range(n_images * self.count):
            for line in range(self.lines):
                copy, original = self.line_of(flat, images.shape[1], row, line)
                for j in range(self.line_size):
                    copy[j] = original[j]

    def scatter(self, images: Floats) -> None:
        """The reverse, for a whole batch's gradients: each pixel gets the sum of its copies."""
        images.fill(0)
        flat = images.ravel()
        for row in range(len(self.corners)):
            for line in range(self.lines):
                copy, original = self.line_of(flat, images.shape[1], row, line)
                for j in range(self.line_size):
                    original[j] += copy[j]

    def line_of(self, flat: Floats, pixel_size: int, row: int, line: int) -> tuple[Floats, Floats]:
        """Views that start at one line of a patch, here and in the images."""
        pixel = self.corners[row] + line * self.image_width
        return self.rows[row, line * self.line_size :], flat[pixel * pixel_size :]


@compiled
class CNN(MLP):
    """Takes rows of bytes, each an image of `shape`. `sizes` are the layers after the CNN's own.

    A dense layer is a convolution whose kernel covers all of its input.
    """

    def __init__(
        self, shape: Sequence[int], sizes: Sequence[int], batch_size: int, rng: np.random.Generator
    ) -> None:
        self.input_width, self.area = math.prod(shape), shape[1] * shape[2]
        self.pixels = np.zeros((batch_size * self.area, shape[0]), np.float32)
        self.brightness = np.arange(256, dtype=np.float32) / 255
        self.patches, layers = [], []
        for n_out, side, stride in (*CONVOLUTIONS, *((n, None, 1) for n in (CNN_WIDTH, *sizes))):
            patches = Patches(shape, (side, side) if side else shape[1:], stride, batch_size)
            self.patches.append(patches)
            layers.append(Linear(math.prod(patches.extent), n_out, len(patches.corners)))
            shape = (n_out, *patches.grid)
        self.assemble(layers, rng)

    def input_rows(self, count: int) -> NDArray[Any]:
        return np.zeros((count, self.input_width), np.uint8)

    @not_inlined
    def forward(self, inputs: NDArray[Any], rows: int) -> Floats:
        self.refresh()
        images = self.pixels
        for row in range(rows):
            for channel in range(images.shape[1]):
                plane, image = inputs[row, channel * self.area :], images[row * self.area :]
                for pixel in range(self.area):
                    image[pixel, channel] = self.brightness[plane[pixel]]
        for depth in range(len(self.layers)):
            layer, patches = self.layers[depth], self.patches[depth]
            patches.gather(images, rows)
            layer.forward(patches.rows, rows * patches.count, depth < len(self.layers) - 1)
            images = layer.outputs
        return images

    @not_inlined
    def backward(self, inputs: NDArray[Any]) -> None:
        for depth in range(len(self.layers) - 1, -1, -1):
            layer, patches = self.layers[depth], self.patches[depth]
            layer.add_gradients(patches.rows)
            if depth:
                layer.pass_back(patches.rows)  # over the patches, which have done their work
                patches.scatter(self.layers[depth - 1].output_gradient)
                self.layers[depth - 1].gate()

    def shaped(self, depth: int, weight: Floats) -> Floats:
        """[out, channel, line, column]. A dense layer's weight in PyTorch is this, flattened."""
        return weight.reshape(-1, *self.patches[depth].extent).transpose(0, 3, 1, 2)
