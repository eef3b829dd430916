"""The compiled side of environments: twins, and the worlds made of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.engine.loop import Ledger
from zoo.marks import compiled
from zoo.model import Model, Twin
from zoo.spaces import action_index


@compiled
class TableTwin:
    """The twin of every environment whose model `steps_alike`. It shows `observations[state]`."""

    bit_exact = True

    def __init__(self, model: Model, observations: NDArray[Any]) -> None:
        self.model, self.observations = model, observations
        self.starts = np.flatnonzero(model.start)
        self.thresholds = np.cumsum(model.start[self.starts])
        self.rng = np.random.default_rng(0)
        self.state = 0

    def reset(self) -> Any:
        draw = self.rng.random()
        low, high = 0, len(self.starts)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.thresholds[middle] > draw else (middle + 1, high)
        self.state = self.starts[low] if low < len(self.starts) else 0
        return self.observations[self.state]

    def step(self, action: int) -> tuple[Any, float, bool]:
        model, draw = self.model, self.rng.random()
        outcome, cumulative = 0, 0.0
        for each in range(model.n_outcomes):  # counting needs no branch that could be mispredicted
            cumulative += model.probability[self.state, action, each]
            outcome += cumulative <= draw
        at = (self.state, action, outcome if outcome < model.n_outcomes else 0)
        self.state = model.next_state[at]
        return self.observations[self.state], model.reward[at], model.terminated[at]


@compiled
class TwinWorld:
    """A twin with an episode limit and a ledger."""

    def __init__(self, twin: Twin, n_actions: int, limit: int, ledger: Ledger, seed: int) -> None:
        self.twin, self.n_actions, self.limit, self.ledger = twin, n_actions, limit, ledger
        twin.rng = np.random.default_rng(seed)  # the stream that `reset(seed=seed)` starts

    def reset(self) -> Any:
        return self.twin.reset()

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        if not 0 <= action < self.n_actions:
            raise ValueError("the agent chose an action outside the action space")
        observation, reward, terminated = self.twin.step(action)
        truncated = self.ledger.length + 1 >= self.limit
        self.ledger.record(reward, terminated, truncated)
        return observation, reward, terminated, truncated


class GuardedWorld:
    """A twin's world for a plain Python agent, whose actions may be of any type."""

    def __init__(self, world: TwinWorld) -> None:
        self.ledger, self.reset, self.unguarded = world.ledger, world.reset, world.step
        self.n_actions = world.n_actions

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        return self.unguarded(action_index(action, self.n_actions))
