from typing import Any

import gymnasium
import numpy as np

from zoo_envs.gridworld import GridWorld
from zoo_envs.maps import GOAL, MAX_CELLS, PIT, START, WALL
from zoo_envs.options import check_booleans, check_count


class AliasedCorridor(GridWorld):
    """A corridor whose cells look alike, so that the best policy without memory is random.

        S S S S S
        P # G # P

    The agent sees only which sides have walls, in the order of the actions: up, right, down, left.
    It starts anywhere in the top row. The banana (G) gives +1 and a pepper (P) −1, and both end
    the episode; any other step gives −0.01. The cells on either side of the middle look the same
    but need opposite moves.

    length: the number of cells in the corridor, odd and at least 5
    show_cell: observe the true cell instead of the walls
    """

    def __init__(
        self, length: int = 5, show_cell: bool = False, render_mode: str | None = None
    ) -> None:
        check_count("length", length, 5, MAX_CELLS // 2 - 1, odd=True)
        check_booleans(show_cell=show_cell)
        walls = WALL * (length // 2 - 1)
        super().__init__(
            [START * length, PIT + walls + GOAL + walls + PIT], render_mode=render_mode
        )
        self.show_cell = show_cell
        if not show_cell:
            self.observation_space = gymnasium.spaces.MultiBinary(4)

    def observe(self, state: int) -> Any:
        return state if self.show_cell else (self.neighbours[state] == state).astype(np.int8)
