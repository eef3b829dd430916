"""The compiled side of environments: twins, and the worlds made of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.engine.loop import Ledger
from zoo.marks import compiled, interpreted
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


# Compiled code checks no bounds, so one of these gates stands between every agent and a twin.


@compiled
class IndexGate:
    def __init__(self, n: int) -> None:
        self.n, self.everything = n, np.ones(n, np.bool_)

    def mask(self) -> NDArray[np.bool_]:
        return self.everything

    def admit(self, action: Any) -> Any:
        if not 0 <= action < self.n:
            raise ValueError("the agent chose an action outside the action space")
        return action

    @interpreted
    def typed(self, action: Any) -> Any:
        """A plain Python agent's action, which may be of any type, as `admit` needs it."""
        return action_index(action, self.n)


@compiled
class MaskGate(IndexGate):
    def __init__(self, twin: TableTwin) -> None:
        self.n, self.twin = twin.model.n_actions, twin

    def mask(self) -> NDArray[np.bool_]:
        allowed: NDArray[np.bool_] = self.twin.model.allowed[self.twin.state]
        return allowed

    def admit(self, action: Any) -> Any:
        if not (0 <= action < self.n and self.mask()[action]):
            raise ValueError("the agent chose an action that the mask forbids")
        return action


@compiled
class VectorGate:
    def __init__(self, low: NDArray[np.float32], high: NDArray[np.float32]) -> None:
        self.low, self.high, self.clipped = low, high, np.zeros_like(low)
        self.everything = np.ones(1, np.bool_)

    def mask(self) -> NDArray[np.bool_]:
        return self.everything

    def admit(self, action: Any) -> Any:
        if len(action) != len(self.low):
            raise ValueError("the agent chose an action of the wrong size")
        for j in range(len(self.low)):
            if np.isnan(action[j]):
                raise ValueError("the agent chose an action with a NaN")
            self.clipped[j] = min(max(action[j], self.low[j]), self.high[j])
        return self.clipped

    @interpreted
    def typed(self, action: Any) -> Any:
        return np.array(action, np.float32).ravel()


Gate = IndexGate | VectorGate


@compiled
class TwinWorld:
    """A twin with an episode limit and a ledger."""

    def __init__(self, twin: Twin, gate: Gate, limit: int, ledger: Ledger, seed: int) -> None:
        self.twin, self.gate, self.limit, self.ledger = twin, gate, limit, ledger
        self.masked = isinstance(gate, MaskGate)
        twin.rng = np.random.default_rng(seed)  # the stream that `reset(seed=seed)` starts

    def reset(self) -> Any:
        return self.twin.reset()

    def mask(self) -> NDArray[np.bool_]:
        return self.gate.mask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        observation, reward, terminated = self.twin.step(self.gate.admit(action))
        truncated = self.ledger.length + 1 >= self.limit
        self.ledger.record(reward, terminated, truncated)
        return observation, reward, terminated, truncated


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
