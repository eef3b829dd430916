"""The two stand-ins that a plugin can offer for an environment: a finite model, and a twin."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.interface.decorators import compiled, interpreted

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, terminated


@compiled
class Model:
    """A finite Markov decision process.

    `probability`, `next_state`, `reward` and `terminated` are indexed by state, action and
    outcome, with unused outcomes at probability 0. `start` is the distribution of first states,
    and `observations[state]` is the observation in a state. `masks[state, action]` says
    which actions are legal, if the environment has action masks.

    `steps_alike` promises that the environment draws one `np_random.random()` for each reset and
    each step, and takes the first outcome whose cumulative probability exceeds it, as Gymnasium's
    toy-text environments do. The host then uses the model as the environment's compiled twin.

    For a gridworld in which state = row × width + column, `cells` and `moves` let the board draw
    policies. `cells` holds the map's rows, written with `.` floor, `#` wall, `S` start, `G` goal
    and `P` pit. `moves[action]` is the action's direction as (down, right).
    """

    def __init__(
        self,
        probability: ArrayLike,
        next_state: ArrayLike,
        reward: ArrayLike,
        terminated: ArrayLike,
        start: ArrayLike,
        observations: Sequence[Any],
        *,
        steps_alike: bool = False,
        masks: ArrayLike | None = None,
        cells: Iterable[Iterable[str]] | None = None,
        moves: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.probability = np.array(probability, np.float64, order="C")
        self.next_state = np.array(next_state, np.int64, order="C")
        self.reward = np.array(reward, np.float64, order="C")
        self.terminated = np.array(terminated, np.bool_, order="C")
        self.start = np.array(start, np.float64)
        self.observations = observations
        self.steps_alike = steps_alike
        self.n_states, self.n_actions, self.n_outcomes = self.probability.shape
        self.masks = None if masks is None else np.array(masks, np.bool_, order="C")
        self.allowed = np.ones((self.n_states, self.n_actions), np.bool_)
        self.cells = None if cells is None else ["".join(row) for row in cells]
        self.moves = moves
        self.check()

    @classmethod
    def from_table(
        cls,
        table: Mapping[int, Mapping[int, Sequence[Outcome]]],
        start: ArrayLike,
        observations: Sequence[Any] | None = None,
        **options: Any,
    ) -> Self:
        """Build a model from a table like the `P[state][action]` of Gymnasium's toy-text tasks.

        By default, each state's observation is its index.
        """
        rows = [[table[s][a] for a in range(len(table[s]))] for s in range(len(table))]
        width = max(len(outcomes) for row in rows for outcomes in row)
        unused = (0.0, 0, 0.0, False)
        padded = np.array(
            [[[*each, *[unused] * (width - len(each))] for each in row] for row in rows], np.float64
        )
        probability, next_state, reward, terminated = np.moveaxis(padded, -1, 0)
        observations = range(len(rows)) if observations is None else observations
        return cls(probability, next_state, reward, terminated, start, observations, **options)

    @interpreted
    def restricted(self) -> Self | None:
        """A copy of the model that allows only the actions in `masks`, or None if it has no masks.

        A state with no legal action allows them all.
        """
        if self.masks is None:
            return None
        model = copy.copy(self)
        model.allowed = self.masks | ~self.masks.any(axis=1, keepdims=True)
        return model

    @interpreted
    def live_states(self) -> NDArray[np.int64]:
        """The states in which an agent may have to act: starts, and non-terminal next states."""
        live = self.start > 0
        live[self.next_state[~self.terminated & (self.probability > 0)]] = True
        return np.flatnonzero(live)

    @interpreted
    def tables(self) -> tuple[NDArray[Any], ...]:
        return self.probability, self.next_state, self.reward, self.terminated, self.start

    @interpreted
    def check(self) -> None:
        """Raise ValueError if the tables are inconsistent. Compiled code will not check bounds."""
        if len({table.shape for table in self.tables()[:-1]}) > 1:
            raise ValueError("the model's four tables differ in shape")
        if self.start.shape != (self.n_states,) or len(self.observations) != self.n_states:
            raise ValueError("a model needs a start probability and an observation for each state")
        if self.masks is not None and self.masks.shape != self.allowed.shape:
            raise ValueError("a model's masks need an entry for each state and action")
        if self.cells is not None and (
            {len(row) * len(self.cells) for row in self.cells} != {self.n_states}
            or np.shape(self.moves) != (self.n_actions, 2)
        ):
            raise ValueError("a model's map needs a cell for each state and a move for each action")
        if self.next_state.min() < 0 or self.next_state.max() >= self.n_states:
            raise ValueError("the model leads to a state that it does not have")
        for distribution in (self.probability, self.start):
            if distribution.min() < 0 or not np.allclose(distribution.sum(axis=-1), 1, 0, 1e-9):
                raise ValueError("the model's probabilities are negative or do not add up to 1")

    def action_value(
        self, state: int, action: int, values: NDArray[np.float64], gamma: float
    ) -> float:
        """The Bellman backup: expected reward plus the discounted value of the next state."""
        total = 0.0
        for outcome in range(self.n_outcomes):
            at = (state, action, outcome)
            future = 0.0 if self.terminated[at] else gamma * values[self.next_state[at]]
            total += self.probability[at] * (self.reward[at] + future)
        return total

    def best_action(
        self, state: int, values: NDArray[np.float64], gamma: float
    ) -> tuple[int, float]:
        """The allowed action with the highest `action_value`, and that value."""
        best, highest = 0, -np.inf
        for action in range(self.n_actions):
            value = self.action_value(state, action, values, gamma)
            if value > highest and self.allowed[state, action]:
                best, highest = action, value
        return best, highest


class Twin(Protocol):
    """A `@compiled` copy of an environment that draws from `rng` just as the original does.

    It uses `Form.INDEX` for a finite space and `Form.VECTOR` for any other, and returns each vector
    in a new array. The host clips vector actions to their bounds before `step`.
    """

    rng: np.random.Generator
    #: Whether the twin matches the original to the last bit. If not, the engine is part of a run's
    #: key, so that runs on the twin and on the original are never mixed.
    bit_exact: bool

    def reset(self) -> Any:
        """Start an episode and return its first observation."""

    def step(self, action: Any) -> tuple[Any, float, bool]:
        """Return the next observation, the reward and `terminated`. The host truncates episodes."""
