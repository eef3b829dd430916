"""The compiled side of environments: twins, and the worlds made of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.engine.gates import Gate, IndexSight, MaskGate
from zoo.engine.loop import Ledger
from zoo.marks import compiled
from zoo.model import Model, Twin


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

    def observe(self) -> Any:
        return +self.observations[self.state]  # which copies a row, in case the agent changes it

    def reset(self) -> Any:
        draw = self.rng.random()
        low, high = 0, len(self.starts)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.thresholds[middle] > draw else (middle + 1, high)
        self.state = self.starts[low] if low < len(self.starts) else 0
        return self.observe()

    def step(self, action: int) -> tuple[Any, float, bool]:
        model, draw = self.model, self.rng.random()
        outcome, cumulative = 0, 0.0
        for each in range(model.n_outcomes):  # counting needs no branch that could be mispredicted
            cumulative += model.probability[self.state, action, each]
            outcome += cumulative <= draw
        at = (self.state, action, outcome if outcome < model.n_outcomes else 0)
        self.state = model.next_state[at]
        return self.observe(), model.reward[at], model.terminated[at]


@compiled
class TwinWorld:
    """A twin with an episode limit and a ledger."""

    def __init__(
        self, twin: Twin, gate: Gate, sight: IndexSight, limit: int, ledger: Ledger, seed: int
    ) -> None:
        self.twin, self.gate, self.limit, self.ledger = twin, gate, limit, ledger
        self.sight, self.masked = sight, isinstance(gate, MaskGate)
        twin.rng = np.random.default_rng(seed)  # the stream that `reset(seed=seed)` starts

    def reset(self) -> Any:
        return self.sight.admit(self.twin.reset())

    def mask(self) -> NDArray[np.bool_]:
        return self.gate.mask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        observation, reward, terminated = self.twin.step(self.gate.admit(action))
        truncated = self.ledger.length + 1 >= self.limit
        self.ledger.record(reward, terminated, truncated)
        return self.sight.admit(observation), reward, terminated, truncated


class GuardedWorld:
    """A twin's world for a plain Python agent."""

    def __init__(self, world: TwinWorld) -> None:
        self.world, self.typed = world, world.gate.typed
        self.ledger, self.masked = world.ledger, world.masked

    def reset(self) -> Any:
        return self.world.reset()

    def mask(self) -> NDArray[np.bool_]:
        return self.world.mask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        return self.world.step(self.typed(action))
