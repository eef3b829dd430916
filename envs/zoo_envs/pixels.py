import math
from collections.abc import Sequence

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo_envs import drawing
from zoo_envs.gridworld import GridWorld

# The Nature DQN's convolutions need 36 pixels, and ignore pixels beyond 36 plus a multiple of 8.
MIN_SIDE, STRIDE = 36, 8
MIN_CELL_PIXELS = 3  # the fewest pixels along a cell's side


class PixelGridWorld(GridWorld):
    """The gridworld seen as a picture, in which the agent's cell is blue.

    The observation is a uint8 image, height × width × RGB. It is 36 pixels a side for a map of up
    to 12 cells a side, and about 3 pixels a cell beyond that. The options are zoo/GridWorld-v0's.
    """

    def __init__(
        self,
        map: str | Sequence[str] | None = None,
        layout: str | None = None,
        slip: float = 0.0,
        step_reward: float = -0.01,
        goal_reward: float = 1.0,
        pit_reward: float = -1.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(map, layout, slip, step_reward, goal_reward, pit_reward, render_mode)
        self.tops, self.lefts = (cell_edges(count) for count in self.cells.shape)
        colours = drawing.colours_of(self.cells)
        self.background = colours.repeat(np.diff(self.tops), 0).repeat(np.diff(self.lefts), 1)
        self.observation_space = gymnasium.spaces.Box(0, 255, self.background.shape, np.uint8)

    def observe(self, state: int) -> NDArray[np.uint8]:
        row, column = divmod(state, self.cells.shape[1])
        (top, bottom), (left, right) = self.tops[row : row + 2], self.lefts[column : column + 2]
        image = self.background.copy()
        image[top:bottom, left:right] = drawing.COLOURS[drawing.AGENT]
        return image


def cell_edges(count: int) -> list[int]:
    """The first pixel of each of `count` cells in a line, and then the line's length."""
    length = MIN_SIDE + STRIDE * max(0, math.ceil((MIN_CELL_PIXELS * count - MIN_SIDE) / STRIDE))
    return [cell * length // count for cell in range(count + 1)]
