"""Compiled code checks no bounds, so what passes between an agent and a twin is checked here."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.bounds.membership import limits, passed_bounds
from zoo.environments.space_conversion import NAN_ACTION, action_index
from zoo.interface.decorators import compiled, interpreted

LIVE_OBSERVATIONS = 3  # those before and after a step, and the first of the next episode


@compiled
class IndexActions:
    def __init__(self, n: int) -> None:
        self.n, self.everything = n, np.ones(n, np.bool_)

    def mask(self) -> NDArray[np.bool_]:
        return self.everything

    def check(self, action: Any) -> Any:
        if not 0 <= action < self.n:
            raise ValueError("the agent chose an action outside the action space")
        return action

    @interpreted
    def typed(self, action: Any) -> Any:
        """A plain Python agent's action, which may be of any type, as `check` needs it."""
        return action_index(action, self.n)


@compiled
class MaskActions(IndexActions):
    def __init__(self, twin: Any) -> None:
        self.n, self.twin = twin.model.n_actions, twin

    def mask(self) -> NDArray[np.bool_]:
        allowed: NDArray[np.bool_] = self.twin.model.allowed[self.twin.state]
        return allowed

    def check(self, action: Any) -> Any:
        if not (0 <= action < self.n and self.mask()[action]):
            raise ValueError("the agent chose an action that the mask forbids")
        return action


@compiled
class VectorActions:
    def __init__(self, low: NDArray[np.float32], high: NDArray[np.float32]) -> None:
        self.low, self.high, self.clipped = low, high, np.zeros_like(low)
        self.everything = np.ones(1, np.bool_)

    def mask(self) -> NDArray[np.bool_]:
        return self.everything

    def check(self, action: Any) -> Any:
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


ActionCheck = IndexActions | VectorActions


@compiled
class IndexObservations:
    def __init__(self, n: int) -> None:
        self.n = n

    def check(self, observation: Any) -> Any:
        if not 0 <= observation < self.n:
            raise ValueError("the environment gave an observation outside its space")
        return observation


@compiled
class ObservationCopies:
    """Copies observations into a few arrays that it reuses. Python code gets a copy of its own.

    Compiled code would count the references to a new array at every call, which would take two
    thirds of a step of tile-coded SARSA.
    """

    def __init__(self, example: NDArray[Any]) -> None:
        self.copies, self.latest = np.stack([example] * LIVE_OBSERVATIONS), 0

    def copy(self, observation: Any) -> Any:
        self.latest = (self.latest + 1) % LIVE_OBSERVATIONS
        for j in range(len(observation)):
            self.copies[self.latest, j] = observation[j]
        return self.copies[self.latest]


@compiled
class MappedObservations:
    """Looks up the agent's index for each state, as where two states look alike."""

    def __init__(self, indices: NDArray[np.int64]) -> None:
        self.indices = indices

    def check(self, observation: Any) -> Any:
        return self.indices[observation]


@compiled
class RowObservations:
    """Looks up the array for each of a twin's indices. The agent may change its copy."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows, self.index = rows, IndexObservations(len(rows))
        self.copies = ObservationCopies(rows[0])

    def check(self, observation: Any) -> Any:
        return self.copies.copy(self.rows[self.index.check(observation)])


@compiled
class StateObservations:
    """For a model's state indices, which were checked when the model was made."""

    def check(self, observation: Any) -> Any:
        return observation


@compiled
class BoxObservations:
    def __init__(self, space: spaces.Box) -> None:
        self.space, self.copies = space, ObservationCopies(np.zeros(space.shape, space.dtype))
        self.low, self.high = limits(space)
        self.outside, self.first_outside = False, np.zeros(len(self.low))

    def check(self, observation: Any) -> Any:
        if len(observation) != len(self.low):
            raise ValueError("the environment gave an observation of the wrong size")
        for j in range(len(self.low)):
            if not self.low[j] <= observation[j] <= self.high[j]:
                if np.isnan(observation[j]):
                    raise ValueError("the environment gave an observation with a NaN")
                if not self.outside:
                    self.outside = True
                    for k in range(len(self.low)):
                        self.first_outside[k] = observation[k]
        return self.copies.copy(observation)

    @interpreted
    def passed_bound(self) -> str | None:
        return next(passed_bounds(self.space, self.first_outside)) if self.outside else None


ObservationCheck = (
    StateObservations | MappedObservations | IndexObservations | RowObservations | BoxObservations
)


def observation_check(space: spaces.Space[Any]) -> ObservationCheck:
    return (
        BoxObservations(space)
        if isinstance(space, spaces.Box)
        else IndexObservations(spaces.flatdim(space))
    )


def table_lookup(table: NDArray[Any]) -> ObservationCheck:
    """For a twin that observes its state, when the agent sees `table[state]`."""
    if table.ndim > 1:
        return RowObservations(table)
    shows_state = np.array_equal(table, np.arange(len(table)))
    return StateObservations() if shows_state else MappedObservations(table)
