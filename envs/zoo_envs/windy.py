from typing import Any

import numpy as np

from zoo_envs import maps
from zoo_envs.gridworld import MOVES
from zoo_envs.options import check_booleans
from zoo_envs.table import TableEnv

MAP = """
    ..........
    ..........
    ..........
    S......G..
    ..........
    ..........
    ..........
"""
WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)  # cells upward, by column
DIAGONALS = ((-1, 1), (1, 1), (1, -1), (-1, -1))


class WindyGridWorld(TableEnv):
    """A 7 × 10 grid with a crosswind (Sutton and Barto, example 6.5 and exercises 6.9 and 6.10).

    The observation is the cell, row × 10 + column. The actions are up, right, down and left, and
    the wind of the column that the agent leaves blows it upward as well. Every step gives −1.

    kings_moves: four more actions: up-right, down-right, down-left and up-left
    stochastic_wind: any wind is one cell weaker, unchanged or one cell stronger, equally often
    """

    def __init__(
        self,
        kings_moves: bool = False,
        stochastic_wind: bool = False,
        render_mode: str | None = None,
    ) -> None:
        check_booleans(kings_moves=kings_moves, stochastic_wind=stochastic_wind)
        cells = maps.parse(MAP)
        height, width = cells.shape
        gusts = np.array([-1, 0, 1] if stochastic_wind else [0])
        row, column = np.divmod(np.arange(cells.size)[:, None, None], width)
        moves = MOVES + DIAGONALS if kings_moves else MOVES
        down, right = np.array(moves).T[:, :, None]
        wind = np.array(WIND)[column]
        next_row = np.clip(row + down - wind - (wind > 0) * gusts, 0, height - 1)
        next_state = next_row * width + np.clip(column + right, 0, width - 1)
        goal = cells.ravel()[next_state] == maps.GOAL
        super().__init__(
            cells,
            chances=[1 / len(gusts)] * len(gusts),
            next_state=next_state,
            reward=-1.0,
            terminated=goal,
            starts=cells.ravel() == maps.START,
            moves=moves,
            info={"is_success": goal},
            render_mode=render_mode,
        )

    def render(self) -> Any:
        picture = super().render()
        return picture + "".join(map(str, WIND)) + "\n" if self.render_mode == "ansi" else picture
