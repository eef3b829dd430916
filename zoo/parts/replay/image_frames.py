"""Observations in the image form, as a network's input rows and as replay stores them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.interface.agent import Task


def sees_images(task: Task) -> bool:
    return len(task.observation_space.shape or ()) == 3


class ImageInputs:
    """Stores an image as references to its channels' bytes, shared with the image before it.

    So a frame is kept once, however many observations, next observations and frame stacks show it,
    and is freed with the last of them. Sharing goes by content, so nothing here need know where
    episodes end or how frames are stacked.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.size = math.prod(shape)
        self.latest: dict[bytes, bytes] = {}

    def storage(self, capacity: int) -> NDArray[Any]:
        return np.empty(capacity, object)

    def store(self, storage: NDArray[Any], slot: int, observation: Any) -> None:
        channels = (channel.tobytes() for channel in observation)
        storage[slot] = tuple(self.latest.setdefault(channel, channel) for channel in channels)
        self.latest = {channel: channel for channel in storage[slot]}

    def write(self, inputs: NDArray[Any], row: int, observation: Any) -> None:
        """Write an image, fresh or stored. Rows of floats get it scaled to [0, 1]."""
        pixels = np.frombuffer(b"".join(observation), np.uint8)
        inputs[row, : self.size] = pixels if inputs.dtype == np.uint8 else pixels / np.float32(255)

    def key(self, observation: Any, step: int) -> int:
        return step
