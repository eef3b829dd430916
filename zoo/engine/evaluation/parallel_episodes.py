"""Plays evaluation episodes in parallel, so that a network gets their observations as a batch.

To the loop `play`, they are one environment whose observations and actions are batches.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.budget_counting import EpisodeCounter
from zoo.environments.space_conversion import Space
from zoo.interface.decorators import compiled, interpreted
from zoo.records.spec import Budget

MAX_PARALLEL = 50


@compiled
class ParallelEpisodes:
    """Environments that each play a number of whole episodes that is fixed beforehand.

    Taking the first episodes to finish would favour short ones. All the environments share the
    generator that a single environment would have had.
    """

    def __init__(self, envs: Sequence[Any], space: Space) -> None:
        self.envs, self.masked = envs, False
        self.counter = EpisodeCounter(Budget(0, "episodes"))
        self.observations = np.zeros((len(envs), *(space.shape or ())), space.dtype)
        self.playing = np.zeros(len(envs), np.int64)  # the environment behind each row of a batch
        self.rows = 0

    @interpreted
    def open(self, episodes: int, seed: int) -> None:
        rng, self.rows = np.random.default_rng(seed), min(episodes, len(self.envs))
        self.counter.open(episodes)
        for number, env in enumerate(self.envs[: self.rows]):
            env.draw_from(rng)
            env.counter.open(len(range(number, episodes, self.rows)))

    def reset(self) -> Any:
        for number in range(self.rows):
            self.set_row(number, number, self.envs[number].reset())
        return self.observations[: self.rows].copy()

    def mask(self) -> NDArray[np.bool_]:
        raise NotImplementedError

    def step(self, actions: Any) -> tuple[Any, float, bool, bool]:
        """Each environment resets itself, and leaves the batch after its last episode."""
        rows, total = 0, self.counter
        for row in range(self.rows):
            number = self.playing[row]
            env = self.envs[number]
            observation, _, terminated, truncated = env.step(actions[row])
            if terminated or truncated:
                if env.counter.spent == env.counter.budget:
                    total.spent += env.counter.spent
                    total.total += env.counter.total
                    total.cut += env.counter.cut
                    continue
                observation = env.reset()
            self.set_row(rows, number, observation)
            rows += 1
        total.steps += self.rows
        self.rows = rows
        return self.observations[:rows].copy(), 0.0, False, False

    def set_row(self, row: int, number: int, observation: Any) -> None:
        self.playing[row] = number
        np.positive(observation, self.observations[row : row + 1])  # `=` takes seconds to compile
