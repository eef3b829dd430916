import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo_envs import drawing, maps

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left


class GridWorld(gymnasium.Env[Any, Any]):
    """A walk on a map with walls, goals and pits.

    The observation is the cell, row × width + column. The actions are up, right, down and left;
    a wall or the edge leaves the agent in place. An episode starts on any `S` and ends on a
    `G` or a `P`.

    map: rows of `.` floor, `#` wall, `S` start, `G` goal and `P` pit, as text or a list
    layout: a ready map instead: classic (the default), maze, four-rooms or bridge
    slip: the chance of moving at a right angle to the action, half to each side
    step_reward: for a step that does not end the episode
    goal_reward, pit_reward: for the step onto a goal or a pit
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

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
        self.cells = maps.parse(maps.LAYOUTS[layout or "classic"] if map is None else map)
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Discrete(self.cells.size)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

        # The dynamics, by state, action and outcome.
        turns, chances = ([0, -1, 1], [1 - slip, slip / 2, slip / 2]) if slip else ([0], [1.0])
        directions = (np.arange(len(MOVES))[:, None] + turns) % len(MOVES)
        self.neighbours = neighbours(self.cells)
        self.next_state = self.neighbours[:, directions]
        self.probability = np.broadcast_to(chances, self.next_state.shape)
        cells = self.cells.ravel()
        goal, pit = (cells == maps.GOAL)[self.next_state], (cells == maps.PIT)[self.next_state]
        self.reward = np.select([goal, pit], [goal_reward, pit_reward], float(step_reward))
        self.terminated = goal | pit
        self.start = (cells == maps.START) / np.sum(cells == maps.START)
        self.start_thresholds, self.outcome_thresholds = np.cumsum(self.start), np.cumsum(chances)
        self.state = int(np.argmax(self.start))

    def observe(self, state: int) -> Any:
        return state

    def draw(self, thresholds: NDArray[np.float64]) -> int:
        """The first outcome whose cumulative probability exceeds one draw, or else outcome 0."""
        return int(thresholds.searchsorted(self.np_random.random(), "right")) % len(thresholds)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.draw(self.start_thresholds)
        return self.observe(self.state), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(MOVES):
            raise ValueError(f"{action!r} is not an action: use 0 up, 1 right, 2 down or 3 left")
        at = (self.state, action, self.draw(self.outcome_thresholds))
        self.state = int(self.next_state[at])
        info = {"is_success": bool(self.cells.flat[self.state] == maps.GOAL)}
        terminated = bool(self.terminated[at])
        return self.observe(self.state), float(self.reward[at]), terminated, False, info

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return drawing.as_text(self.cells, self.state)
        if self.render_mode == "rgb_array":
            return drawing.as_pixels(self.cells, self.state)
        return None


def neighbours(cells: NDArray[np.str_]) -> NDArray[np.int64]:
    """Where each move leads from each cell."""
    here = np.arange(cells.size).reshape(cells.shape)
    open_cells = np.pad(np.where(cells == maps.WALL, -1, here), 1, constant_values=-1)
    ahead = [np.roll(open_cells, (-down, -right), (0, 1))[1:-1, 1:-1] for down, right in MOVES]
    return np.stack([np.where(cell < 0, here, cell).ravel() for cell in ahead], axis=1)


def check_numbers(**values: object) -> None:
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"{name} must be a number, not {value!r}")
