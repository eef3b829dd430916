"""Makes each instance of a run's environment, for training or for scoring, in the same way."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.environments.budget_counting import (
    CountSteps,
    EpisodeCounter,
    HostWrapper,
    ResetRefused,
)
from zoo.environments.env_state import EnvState
from zoo.environments.making import Env, Step, constructing, make, wrap
from zoo.environments.score_from_info import ReadScore
from zoo.environments.wrapper_state import WrapperState, freeze
from zoo.records.spec import Budget, EnvSpec, RunSpec
from zoo.seeding.streams import Stream, derive


def uncounted() -> EpisodeCounter:
    """A counter for steps that belong to no budget and no score."""
    return EpisodeCounter(Budget(sys.maxsize))


class Instance:
    """One instance of a run's environment.

    `counted` is the registered environment under a step counter, and `env` adds the run's wrappers.
    All instances of one seed get the same random numbers while they are constructed, so an
    environment with a random layout has the same layout in training and in scoring.
    """

    def __init__(
        self, spec: RunSpec, env: EnvSpec, seed: int, counter: EpisodeCounter | None = None
    ) -> None:
        counter = counter or uncounted()
        depth = spec.handling.score_depth
        with constructing(derive(seed, Stream.CONSTRUCTION)):
            self.counted = CountSteps(make(env), counter, not (depth or spec.score))
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.counted.close)
            with constructing(derive(seed, Stream.CONSTRUCTION, 1)):
                wrapped = wrap(self.counted, spec.wrappers[:depth])
                if not self.counted.adds_rewards:
                    wrapped = ReadScore(wrapped, self.counted, spec.score)
                self.env = wrap(wrapped, spec.wrappers[depth:])
            on_failure.pop_all()
        self.counted.count_with(counter)  # forget any steps that a wrapper's constructor took
        self.state, self.env_state = WrapperState(self.env), EnvState(self.env)
        if self.state.numbers:
            self.counted.after_episode = self.state.note_episode_end

    def close(self) -> None:
        self.env.close()

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Let scoring use this instance between two training episodes, and then restore it."""
        counter, saved = self.counted.counter, self.state.save()
        rng, per_episode = self.env.unwrapped.np_random, self.state.per_episode
        try:
            yield
        finally:
            self.state.load(saved)
            self.state.per_episode = per_episode
            self.counted.count_with(counter)
            self.env.unwrapped.np_random = rng


class WholeEpisodes(HostWrapper):
    """Wraps an instance for scoring, so that only the registered environment ends an episode.

    A wrapper may report an earlier end, such as a lost life. The first reset copies what the
    wrappers of the `trained` instance have learned.
    """

    def __init__(
        self, instance: Instance, counter: EpisodeCounter, trained: Instance | None
    ) -> None:
        super().__init__(instance.env)
        self.counted, self.state, self.counter = instance.counted, instance.state, counter
        self.trained, self.can_resume = trained, True
        self.counted.count_with(counter)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        trained, self.trained, self.can_resume = self.trained, None, True
        if trained:
            start = self.reset_with_learned_state(trained.state, arguments)
        else:
            start = self.env.reset(**arguments)
        if self.counted.over:
            raise ValueError("a wrapper's reset did not start a new episode")
        return start

    def reset_with_learned_state(
        self, trained: WrapperState, arguments: dict[str, Any]
    ) -> tuple[Any, dict[str, Any]]:
        """Load the trained wrappers' state, except what belongs to one episode, and reset.

        State of one episode can stop a wrapper from passing the reset on. For example, while
        Atari's `EpisodicLifeEnv` has a life left, its reset only takes a step. So attributes are
        left out until the reset reaches the environment.
        """
        learned, left_out = trained.save(), set(trained.per_episode or ())
        while True:
            taken = self.state.load(learned, left_out)
            freeze(self.env)
            self.counted.count_with(self.counter)
            if not taken:
                return self.env.reset(**arguments)
            if start := reset_reaching_env(self.env, arguments):
                return start
            self.counted.count_with(uncounted())
            # Find the innermost wrapper that blocks the reset, and leave out its flags first.
            stack = list(enumerate(self.state.layers[:-1]))
            blocking = (i for i, layer in reversed(stack) if not reset_reaching_env(layer, {}))
            depth = next(blocking, None)
            own = [key for key in taken if key[0] == depth] or list(taken)
            left_out.update([key for key in own if isinstance(taken[key], bool | np.bool_)] or own)

    def step(self, action: Any) -> Step:
        before = self.counter.episodes
        observation, reward, terminated, truncated, info = self.env.step(action)
        if (terminated or truncated) and self.can_resume and self.counter.episodes == before:
            observation, info = self.resume() or (observation, info)
        return observation, reward, self.counter.episodes > before, False, info

    def resume(self) -> tuple[Any, dict[str, Any]] | None:
        """Reset the wrappers, as training would after a lost life, unless that ends the episode."""
        saved, self.counted.refuses_reset = self.state.save(), True
        try:
            return self.env.reset()
        except ResetRefused:
            self.state.load(saved)
            self.can_resume = False
            return None
        finally:
            self.counted.refuses_reset = False


class NotReset(BaseException):
    """The environment was stepped before it had been reset."""


def reset_reaching_env(
    wrapped: Env, arguments: dict[str, Any]
) -> tuple[Any, dict[str, Any]] | None:
    """Reset wrappers, and return None unless they reset the environment before any step."""
    unwrapped: Any = wrapped.unwrapped
    own = {name: vars(unwrapped)[name] for name in ("reset", "step") if name in vars(unwrapped)}

    def restore() -> None:
        del unwrapped.reset, unwrapped.step
        vars(unwrapped).update(own)

    def reset(*args: Any, **kwargs: Any) -> Any:
        restore()
        return unwrapped.reset(*args, **kwargs)

    def step(action: Any) -> Step:
        raise NotReset

    unwrapped.reset, unwrapped.step = reset, step
    try:
        start = wrapped.reset(**arguments)
    except (Exception, NotReset):
        if vars(unwrapped).get("step") is not step:
            raise
    if vars(unwrapped).get("step") is step:
        restore()
        return None
    return start
