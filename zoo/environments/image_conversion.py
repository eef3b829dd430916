"""Recognises image observations, puts their channels first, and scales them to fill a byte."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

MIN_SIDE = 36  # of an image: the least that the usual convolutions (Mnih et al., 2015) can take
# By number of axes: the orders that put the channels first, if they are first or last now.
LAYOUTS: dict[int, list[tuple[int, ...]]] = {
    2: [(0, 1)],
    3: [(0, 1, 2), (2, 0, 1)],
    4: [(0, 1, 2, 3), (0, 3, 1, 2)],  # a stack of frames
}


def image_axes(space: spaces.Space[Any]) -> tuple[int, ...] | None:
    """The order of axes that puts rows and columns last, or None if this is no image."""
    if not (isinstance(space, spaces.Box) and space.dtype == np.uint8):
        return None
    for axes in LAYOUTS.get(len(space.shape), ()):
        *channels, height, width = (space.shape[axis] for axis in axes)
        if min(height, width) >= max(MIN_SIDE, math.prod(channels)):
            return axes
    return None


def image_converter(space: Any) -> tuple[spaces.Box, Callable[[Any], NDArray[np.uint8]]]:
    """The space of the converted images, and the function that converts one."""
    axes = image_axes(space) or ()
    *channels, height, width = (space.shape[axis] for axis in axes)
    shape = (math.prod(channels), height, width)
    gain = 255 // max(int(space.high.max()), 1)  # so that an image of 0s and 1s is not all black

    def to_image(observation: Any) -> NDArray[np.uint8]:
        if (found := np.shape(observation)) != space.shape:
            raise ValueError(f"an observation has shape {found}, but its space has {space.shape}")
        image = np.array(np.transpose(observation, axes), np.uint8, order="C").reshape(shape)
        return image if gain == 1 else np.minimum(image, 255 // gain) * np.uint8(gain)

    return spaces.Box(0, 255, shape, np.uint8), to_image
