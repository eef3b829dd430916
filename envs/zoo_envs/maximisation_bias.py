from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from zoo_envs import maps
from zoo_envs.options import check_count
from zoo_envs.table import TableEnv

LEFT_END, B, A, RIGHT_END = range(4)
MEAN, QUANTILES = -0.1, 32
MAX_ACTIONS = 10_000


class MaximisationBias(TableEnv):
    """A choice between nothing and many noisy, slightly bad bets (Sutton and Barto, example 6.7).

    The observations lie in a row: 0 is an end, 1 is B, 2 is A and 3 is an end. An episode starts in
    A, where action 0 goes left to B and action 1 goes right and ends it, both with reward 0.
    `info["action_mask"]` allows only those two there; any other acts as `action % 2`.

    Every action in B ends the episode with a reward of mean −0.1 and variance 1. To keep the model
    finite, the reward is one of 32 equally likely quantiles of the normal distribution.
    `info["left"]` is 1 on every step of an episode that went left, and otherwise 0.

    actions: the number of actions in B
    """

    def __init__(self, actions: int = 10, render_mode: str | None = None) -> None:
        check_count("actions", actions, 2, MAX_ACTIONS)
        cells = maps.parse([maps.PIT + maps.FLOOR + maps.START + maps.GOAL])
        next_state = np.full((cells.size, actions, QUANTILES), LEFT_END)
        next_state[A, 0::2] = B
        next_state[A, 1::2] = next_state[RIGHT_END] = RIGHT_END
        reward = np.zeros(next_state.shape)
        reward[B] = MEAN + standard_quantiles(QUANTILES)
        masks = np.ones((cells.size, actions), np.bool_)
        masks[A, 2:] = False
        super().__init__(
            cells,
            chances=[1 / QUANTILES] * QUANTILES,
            next_state=next_state,
            reward=reward,
            terminated=next_state != B,
            starts=cells.ravel() == maps.START,
            masks=masks,
            info={"left": (next_state != RIGHT_END).astype(np.float64)},
            render_mode=render_mode,
        )


def standard_quantiles(count: int) -> NDArray[np.float64]:
    """Evenly spaced quantiles of the standard normal, rescaled to a variance of exactly 1."""
    quantiles = np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])
    return np.asarray(quantiles / quantiles.std())
