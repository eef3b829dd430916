"""The one way in which every instance of a run's environment is made, to train or to score."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.environments.counting import (
    CountSteps,
    EpisodeCounter,
    HostWrapper,
    ReadScore,
    ResetRefused,
)
from zoo.environments.env_state import EnvState
from zoo.environments.making import Env, Step, constructing, make, wrap
from zoo.environments.wrapper_state import WrapperState, freeze
from zoo.records.spec import Budget, EnvSpec, RunSpec
from zoo.seeding.streams import Stream, derive


def uncounted() -> EpisodeCounter:
    """For steps that are part of no budget and no score."""
    return EpisodeCounter(Budget(sys.maxsize))


class Instance:
    """The registered environment, a counter of its steps, and the run's wrappers: `env`.

    All instances of one seed get the same draws as they are made, so that an environment which
    lays itself out at random is the same in training and in scoring.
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
        self.counted.count_with(counter)  # a constructor's steps are no episode
        self.state, self.env_state = WrapperState(self.env), EnvState(self.env)
        if self.state.numbers:
            self.counted.after_episode = self.state.note_episode_end

    def close(self) -> None:
        self.env.close()

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        """Between two episodes of training. Afterwards it goes on as if it had not been used."""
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
    """An instance as it scores: an episode is over when the environment beneath says so.

    Its first reset gives the wrappers what those of the `trained` instance have learned.
    """

    def __init__(
        self, instance: Instance, counter: EpisodeCounter, trained: Instance | None
    ) -> None:
        super().__init__(instance.env)
        self.counted, self.state, self.counter = instance.counted, instance.state, counter
        self.trained, self.resumes = trained, True
        self.counted.count_with(counter)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        trained, self.trained, self.resumes = self.trained, None, True
        start = self.begin(trained.state, arguments) if trained else self.env.reset(**arguments)
        if self.counted.over:
            raise ValueError("a wrapper's reset did not start a new episode")
        return start

    def begin(self, trained: WrapperState, arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """An episode's state is left out, such as keeps a wrapper from passing the reset on.

        Atari's `EpisodicLifeEnv` has such state: while it has a life left, its reset takes a step.
        """
        learned, left_out = trained.save(), set(trained.per_episode or ())
        while True:
            taken = self.state.load(learned, left_out)
            freeze(self.env)
            self.counted.count_with(self.counter)
            if not taken:
                return self.env.reset(**arguments)
            if start := true_reset(self.env, arguments):
                return start
            self.counted.count_with(uncounted())
            stack = list(enumerate(self.state.layers[:-1]))
            depth = next((i for i, layer in reversed(stack) if not true_reset(layer, {})), None)
            own = [key for key in taken if key[0] == depth] or list(taken)
            left_out.update([key for key in own if isinstance(taken[key], bool | np.bool_)] or own)

    def step(self, action: Any) -> Step:
        before = self.counter.episodes
        observation, reward, terminated, truncated, info = self.env.step(action)
        if (terminated or truncated) and self.resumes and self.counter.episodes == before:
            observation, info = self.resume() or (observation, info)
        return observation, reward, self.counter.episodes > before, False, info

    def resume(self) -> tuple[Any, dict[str, Any]] | None:
        """Reset the wrappers, as training would after a lost life, unless that ends the episode."""
        saved, self.counted.refuses_reset = self.state.save(), True
        try:
            return self.env.reset()
        except ResetRefused:
            self.state.load(saved)
            self.resumes = False
            return None
        finally:
            self.counted.refuses_reset = False


class NotReset(BaseException):
    """The environment was stepped before it had been reset."""


def true_reset(wrapped: Env, arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
    """Reset some wrappers. None if they did not begin by resetting the environment itself."""
    bare: Any = wrapped.unwrapped
    own = {name: vars(bare)[name] for name in ("reset", "step") if name in vars(bare)}

    def restore() -> None:
        del bare.reset, bare.step
        vars(bare).update(own)

    def reset(*args: Any, **kwargs: Any) -> Any:
        restore()
        return bare.reset(*args, **kwargs)

    def step(action: Any) -> Step:
        raise NotReset

    bare.reset, bare.step = reset, step
    try:
        start = wrapped.reset(**arguments)
    except (Exception, NotReset):
        if vars(bare).get("step") is not step:
            raise
    if vars(bare).get("step") is step:
        restore()
        return None
    return start
