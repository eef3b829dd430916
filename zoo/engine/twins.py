"""The compiled side of environments: twins, with their episode limits and counters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.engine.checks import ActionCheck, MaskActions, ObservationCheck
from zoo.environments.counting import EpisodeCounter
from zoo.interface.decorators import compiled, interpreted
from zoo.interface.model import Model, Twin

UNSEEDED = np.random.default_rng(0)  # stands in until a twin is given its stream


@compiled
class TableTwin:
    """The twin of every environment whose model `steps_alike`. It shows `observations[state]`.

    Unsigned indices spare the compiled code its check for those that count from the end.
    """

    bit_exact = True

    def __init__(self, model: Model, observations: NDArray[Any]) -> None:
        self.model, self.observations = model, observations
        self.starts = np.flatnonzero(model.start)
        self.thresholds = np.cumsum(model.start[self.starts])
        self.cumulative = model.probability.cumsum(axis=2).ravel()
        self.next_state, self.reward = model.next_state.ravel(), model.reward.ravel()
        self.terminated = model.terminated.ravel()
        self.rng = UNSEEDED
        self.state = 0

    def observe(self) -> Any:
        return +self.observations[np.uint64(self.state)]  # a copy, in case the agent changes a row

    def reset(self) -> Any:
        draw = self.rng.random()
        low, high = 0, len(self.starts)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.thresholds[middle] > draw else (middle + 1, high)
        self.state = self.starts[low] if low < len(self.starts) else 0
        return self.observe()

    def step(self, action: int) -> tuple[Any, float, bool]:
        """Each step waits for the last one's look-ups, so they are as few as can be."""
        model, draw = self.model, self.rng.random()
        first = (self.state * model.n_actions + action) * model.n_outcomes
        at = first
        for each in range(first, first + model.n_outcomes - 1):
            at += self.cumulative[np.uint64(each)] <= draw  # no branch to be mispredicted
        if self.cumulative[first + model.n_outcomes - 1] <= draw:
            at = first
        outcome = np.uint64(at)
        self.state = self.next_state[outcome]
        return self.observe(), self.reward[outcome], self.terminated[outcome]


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
