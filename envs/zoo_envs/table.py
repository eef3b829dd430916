from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo_envs import drawing


class TableEnv(gymnasium.Env[Any, Any]):
    """An environment whose dynamics are tables, indexed by state, action and outcome.

    It draws one `np_random.random()` for each reset and each step, so the tables say all there is
    to say about it. Each state is a cell of the map `cells`, which is what gets rendered.

    chances: the probability of each outcome, the same for every state and action
    starts: the states where an episode may start, all equally likely
    masks: by state and action, what `info["action_mask"]` shows
    moves: each action's direction on the map, as (down, right), if it has one
    info: for each other key of a step's `info`, a table of its values
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        cells: NDArray[np.str_],
        *,
        chances: Sequence[float],
        next_state: NDArray[np.int64],
        reward: ArrayLike,
        terminated: ArrayLike,
        starts: NDArray[np.bool_],
        masks: NDArray[np.bool_] | None = None,
        moves: Sequence[tuple[int, int]] = (),
        info: Mapping[str, ArrayLike] | None = None,
        render_mode: str | None = None,
    ) -> None:
        shape = n_states, self.n_actions, _ = next_state.shape
        self.observation_space = gymnasium.spaces.Discrete(n_states)
        self.action_space = gymnasium.spaces.Discrete(self.n_actions)
        self.cells, self.moves, self.masks, self.render_mode = cells, moves, masks, render_mode
        self.probability, self.next_state = np.broadcast_to(chances, shape), next_state
        self.reward = np.broadcast_to(reward, shape)
        self.terminated = np.broadcast_to(terminated, shape)
        self.info = {key: np.broadcast_to(table, shape) for key, table in (info or {}).items()}
        self.start = starts / np.sum(starts)
        self.start_thresholds, self.outcome_thresholds = np.cumsum(self.start), np.cumsum(chances)
        self.state = int(np.argmax(self.start))

    def observe(self, state: int) -> Any:
        return state

    def mask_info(self) -> dict[str, Any]:
        return {} if self.masks is None else {"action_mask": self.masks[self.state].astype(np.int8)}

    def draw(self, thresholds: NDArray[np.float64]) -> int:
        """The first outcome whose cumulative probability exceeds one draw, or else outcome 0."""
        return int(thresholds.searchsorted(self.np_random.random(), "right")) % len(thresholds)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.draw(self.start_thresholds)
        return self.observe(self.state), self.mask_info()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.n_actions:
            raise ValueError(f"{action!r} is not an action: use 0 to {self.n_actions - 1}")
        at = (self.state, action, self.draw(self.outcome_thresholds))
        self.state = int(self.next_state[at])
        info = {key: table[at].item() for key, table in self.info.items()} | self.mask_info()
        terminated = bool(self.terminated[at])
        return self.observe(self.state), float(self.reward[at]), terminated, False, info

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return drawing.as_text(self.cells, self.state)
        if self.render_mode == "rgb_array":
            return drawing.as_pixels(self.cells, self.state)
        return None
