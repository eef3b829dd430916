"""The maps of Gymnasium's gridworlds, for the board to draw policies on."""

from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

UP, RIGHT, DOWN, LEFT = (-1, 0), (0, 1), (1, 0), (0, -1)


def grid_of(env: Any) -> dict[str, Any]:
    """`Model`'s `cells` and `moves`, if the environment's states are the cells of a map."""
    if type(env) is FrozenLakeEnv:
        symbols = {b"S": "S", b"G": "G", b"H": "P"}
        rows = [[symbols.get(cell, ".") for cell in row] for row in np.asarray(env.desc)]
        return {"cells": rows, "moves": (LEFT, DOWN, RIGHT, UP)}
    if type(env) is CliffWalkingEnv:
        cells = np.where(env._cliff, "P", ".")
        cells.flat[env.start_state_index], cells[-1, -1] = "S", "G"
        return {"cells": cells, "moves": (UP, RIGHT, DOWN, LEFT)}
    return {}
