"""Compiled code checks no bounds, so what passes between an agent and a twin is checked here."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.engine.membership import limits
from zoo.marks import compiled, interpreted
from zoo.spaces import NAN_ACTION, action_index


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
                raise ValueError(NAN_ACTION)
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
class RowSight:
    """Shows the vector for each of a twin's indices."""

    def __init__(self, rows: NDArray[np.float32]) -> None:
        self.rows, self.index = rows, IndexSight(len(rows))

    def admit(self, observation: Any) -> Any:
        return +self.rows[self.index.admit(observation)]  # a copy, in case the agent changes it


@compiled
class Trusting:
    """For observations from a table, which was checked as it was made."""

    def admit(self, observation: Any) -> Any:
        return observation


@compiled
class BoxSight:
    def __init__(self, space: spaces.Box) -> None:
        self.low, self.high = limits(space)

    def admit(self, observation: Any) -> Any:
        if len(observation) != len(self.low):
            raise ValueError("the environment gave an observation of the wrong size")
        for j in range(len(self.low)):
            if not self.low[j] <= observation[j] <= self.high[j]:
                if np.isnan(observation[j]):
                    raise ValueError("the environment gave an observation with a NaN")
                raise ValueError("the environment gave an observation outside its space")
        return observation


Sight = Trusting | IndexSight | RowSight | BoxSight


def sight_for(space: spaces.Space[Any]) -> Sight:
    return BoxSight(space) if isinstance(space, spaces.Box) else IndexSight(spaces.flatdim(space))
