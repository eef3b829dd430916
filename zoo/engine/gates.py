"""Compiled code checks no bounds, so what passes between an agent and a twin is checked here."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.marks import compiled, interpreted
from zoo.spaces import action_index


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
    def __init__(self, twin: Any) -> None:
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
class IndexSight:
    def __init__(self, n: int) -> None:
        self.n = n

    def admit(self, observation: Any) -> Any:
        if not 0 <= observation < self.n:
            raise ValueError("the environment gave an observation outside its space")
        return observation


@compiled
class ArraySight(IndexSight):
    def admit(self, observation: Any) -> Any:
        if observation.size != self.n:
            raise ValueError("the environment gave an observation of the wrong size")
        return observation


def sight_for(space: spaces.Space[Any]) -> IndexSight:
    return (ArraySight if space.shape else IndexSight)(spaces.flatdim(space))
