"""The compiled side of environments: twins, with their episode limits and counters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.bounds.twins import ActionCheck, MaskActions, ObservationCheck
from zoo.environments.budget_counting import EpisodeCounter
from zoo.interface.decorators import FixedWidth, compiled, interpreted
from zoo.interface.model import Model, Twin

UNSEEDED = np.random.default_rng(0)  # stands in until a twin is given its stream
USUAL_OUTCOMES = 4  # models with fewer are padded to this, so that they share one compilation


@compiled
class TableTwin:
    """The twin of every environment whose model `steps_alike`. It observes the state's index.

    Each step of training must wait for the look-ups of the one before, so few of them are chained.
    Indices are unsigned, which spares compiled code its test for negative ones.
    """

    bit_exact = True
    cumulative: FixedWidth

    def __init__(self, model: Model) -> None:
        self.model = model
        self.n_actions, self.n_outcomes = model.n_actions, model.n_outcomes
        self.starts = np.flatnonzero(model.start)
        self.thresholds = np.cumsum(model.start[self.starts])
        # Often every state and action has the same probabilities, as on a slippery grid. The
        # outcome can then be drawn before the action is known.
        cumulative = model.probability.cumsum(axis=2)
        live = cumulative[model.live_states()]
        self.same_probabilities = bool((live == live[0, 0]).all())
        rows = live[0, :1] if self.same_probabilities else cumulative.reshape(-1, self.n_outcomes)
        padding = max(USUAL_OUTCOMES - self.n_outcomes, 0)
        self.cumulative = np.pad(rows, ((0, 0), (0, padding)), constant_values=np.inf)
        # These are indexed by state, outcome and then action, which is the last to be known.
        self.next_state, self.reward, self.terminated = (
            table.transpose(0, 2, 1).ravel()
            for table in (model.next_state, model.reward, model.terminated)
        )
        self.rng = UNSEEDED
        self.state = 0

    def reset(self) -> Any:
        draw = self.rng.random()
        low, high = 0, len(self.starts)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.thresholds[middle] > draw else (middle + 1, high)
        self.state = self.starts[low] if low < len(self.starts) else 0
        return self.state

    def draw_outcome(self, row: int) -> int:
        """The first whose cumulative probability exceeds one draw, or else outcome 0."""
        draw, outcome = self.rng.random(), 0
        for each in range(self.cumulative.shape[1]):
            outcome += self.cumulative[row, each] <= draw  # no branch to be mispredicted
        return outcome if outcome < self.n_outcomes else 0

    def step(self, action: int) -> tuple[Any, float, bool]:
        if self.same_probabilities:
            outcome = self.draw_outcome(0)
        else:
            outcome = self.draw_outcome(self.state * self.n_actions + action)
        at = np.uint64((self.state * self.n_outcomes + outcome) * self.n_actions + action)
        self.state = self.next_state[at]
        return self.state, self.reward[at], self.terminated[at]


@compiled
class TwinEnv:
    """A twin with an episode limit and a counter."""

    def __init__(
        self,
        twin: Twin,
        actions: ActionCheck,
        observations: ObservationCheck,
        limit: int,
        counter: EpisodeCounter,
        seed: int,
    ) -> None:
        self.twin, self.actions, self.limit, self.counter = twin, actions, limit, counter
        self.observations, self.masked = observations, isinstance(actions, MaskActions)
        self.reseed(seed)

    @interpreted
    def reseed(self, seed: int) -> None:
        self.draw_from(np.random.default_rng(seed))  # the stream that `reset(seed=seed)` starts

    @interpreted
    def draw_from(self, rng: np.random.Generator) -> None:
        self.twin.rng = rng

    def reset(self) -> Any:
        return self.observations.check(self.twin.reset())

    def mask(self) -> NDArray[np.bool_]:
        return self.actions.mask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        observation, reward, terminated = self.twin.step(self.actions.check(action))
        truncated = self.counter.length + 1 >= self.limit
        self.counter.record(reward, terminated, truncated)
        return self.observations.check(observation), reward, terminated, truncated


class GuardedEnv:
    """A `TwinEnv` for a plain Python agent."""

    def __init__(self, env: TwinEnv) -> None:
        self.env = env
        self.counter, self.masked, self.typed = env.counter, env.masked, env.actions.typed
        self.reset, self.mask, self.advance = env.reset, env.mask, env.step

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        return self.advance(self.typed(action))
