"""Draws a map with the agent on it, as text or as pixels."""

import numpy as np
from numpy.typing import NDArray

from zoo_envs.maps import FLOOR, GOAL, PIT, START, WALL

AGENT = "A"
CELL_PIXELS = 24  # a cell's side, which shrinks if the image would exceed MAX_IMAGE_SIDE
MAX_IMAGE_SIDE = 1024
# From Okabe and Ito's palette, which stays distinct with colour blindness.
COLOURS = {
    FLOOR: (245, 245, 240),
    WALL: (60, 60, 66),
    START: (205, 230, 247),
    GOAL: (240, 228, 66),
    PIT: (213, 94, 0),
    AGENT: (0, 114, 178),
}
GRID_LINE = (200, 200, 200)


def as_text(cells: NDArray[np.str_], state: int) -> str:
    shown = cells.copy()
    shown.flat[state] = AGENT
    return "".join("".join(row) + "\n" for row in shown)


def colours_of(cells: NDArray[np.str_]) -> NDArray[np.uint8]:
    colours = np.zeros((*cells.shape, 3), np.uint8)
    for symbol, colour in COLOURS.items():
        colours[cells == symbol] = colour
    return colours


def as_pixels(cells: NDArray[np.str_], state: int) -> NDArray[np.uint8]:
    side = min(CELL_PIXELS, max(MAX_IMAGE_SIDE // max(cells.shape), 4))
    image = colours_of(cells).repeat(side, axis=0).repeat(side, axis=1)
    image[::side] = image[:, ::side] = image[-1] = image[:, -1] = GRID_LINE
    top, left = (side * i for i in divmod(state, cells.shape[1]))
    y, x = np.ogrid[:side, :side]
    disc = np.hypot(y - side / 2, x - side / 2) <= side / 3
    image[top : top + side, left : left + side][disc] = COLOURS[AGENT]
    return image
