from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zoo_envs import maps
from zoo_envs.options import check_numbers
from zoo_envs.table import TableEnv

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left


class GridWorld(TableEnv):
    """A walk on a map with walls, goals and pits.

    The observation is the cell, row × width + column. The actions are up, right, down and left;
    a wall or the edge leaves the agent in place. An episode starts on any `S` and ends on a
    `G` or a `P`.

    map: rows of `.` floor, `#` wall, `S` start, `G` goal and `P` pit, as text or a list
    layout: a ready map instead: classic (the default), maze, four-rooms or bridge
    slip: the probability of moving at a right angle to the action, half to each side
    step_reward: for a step that does not end the episode
    goal_reward, pit_reward: for the step onto a goal or a pit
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
        if map is not None and layout is not None:
            raise ValueError("give a map or a layout, not both")
        if layout is not None and layout not in list(maps.LAYOUTS):
            raise ValueError(f"unknown layout {layout!r}; choose from {', '.join(maps.LAYOUTS)}")
        check_numbers(
            slip=slip, step_reward=step_reward, goal_reward=goal_reward, pit_reward=pit_reward
        )
        if not 0 <= slip <= 1:
            raise ValueError(f"slip is a probability from 0 to 1, not {slip}")
        cells = maps.parse(maps.LAYOUTS[layout or "classic"] if map is None else map)
        turns, probabilities = (
            ([0, -1, 1], [1 - slip, slip / 2, slip / 2]) if slip else ([0], [1.0])
        )
        directions = (np.arange(len(MOVES))[:, None] + turns) % len(MOVES)
        self.neighbours = neighbours(cells)
        next_state = self.neighbours[:, directions]
        goal, pit = ((cells.ravel() == end)[next_state] for end in (maps.GOAL, maps.PIT))
        super().__init__(
            cells,
            chances=probabilities,
            next_state=next_state,
            reward=np.select([goal, pit], [goal_reward, pit_reward], float(step_reward)),
            terminated=goal | pit,
            starts=cells.ravel() == maps.START,
            moves=MOVES,
            info={"is_success": goal},
            render_mode=render_mode,
        )


def neighbours(cells: NDArray[np.str_]) -> NDArray[np.int64]:
    """The cell that each move leads to, by cell and move."""
    here = np.arange(cells.size).reshape(cells.shape)
    open_cells = np.pad(np.where(cells == maps.WALL, -1, here), 1, constant_values=-1)
    ahead = [np.roll(open_cells, (-down, -right), (0, 1))[1:-1, 1:-1] for down, right in MOVES]
    return np.stack([np.where(cell < 0, here, cell).ravel() for cell in ahead], axis=1)
