import numpy as np

from zoo_envs import maps
from zoo_envs.options import check_count, check_numbers
from zoo_envs.table import TableEnv

MAX_STATES = 9_999


class RandomWalk(TableEnv):
    """A row of states with an end on either side (Sutton and Barto, examples 6.2 and 7.1).

    The actions are left and right, so the uniform random policy takes the book's walk. It starts
    in the middle. The observation is the cell, where 0 and `states` + 1 are the ends.

    states: the number of cells between the ends, odd
    left_reward, right_reward: for the step onto each end; any other step gives 0
    """

    def __init__(
        self,
        states: int = 5,
        left_reward: float = 0.0,
        right_reward: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        check_count("states", states, 1, MAX_STATES, odd=True)
        check_numbers(left_reward=left_reward, right_reward=right_reward)
        side = maps.FLOOR * (states // 2)
        cells = maps.parse([maps.PIT + side + maps.START + side + maps.GOAL])
        here = np.arange(states + 2)[:, None, None]
        inside = (here > 0) & (here <= states)
        next_state = here + inside * np.array([[-1], [1]])
        left, right = next_state == 0, next_state == states + 1
        super().__init__(
            cells,
            chances=[1.0],
            next_state=next_state,
            reward=np.select([inside & left, inside & right], [left_reward, right_reward], 0.0),
            terminated=left | right,
            starts=cells.ravel() == maps.START,
            moves=((0, -1), (0, 1)),
            render_mode=render_mode,
        )
