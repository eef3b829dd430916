"""The checks that `zoo check` makes of an environment, its model and its twin."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from zoo.compiler import is_lowered, lower
from zoo.conformance.findings import CheckFailed, CheckSkipped, errors_as_failures
from zoo.engine.stand_ins.comparison import STEPS_IF_INEXACT, Comparison
from zoo.environments.checks.old_gym_api import signature_problem
from zoo.environments.checks.step_events import Event, brief, rollout
from zoo.environments.making import Env, ask_about, constructing, make
from zoo.environments.masks import has_mask
from zoo.records.spec import EnvSpec
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import isolated_globals

SEEDS, LENGTH = 10, 1000


class EnvironmentChecks:
    """Has a method for each check in `names`, which returns what it saw or raises CheckFailed."""

    names = ("spaces", "seeding", "model", "twin")

    def __init__(self, registry: Registry, spec: EnvSpec) -> None:
        self.registry, self.spec = registry, spec

    @contextlib.contextmanager
    def new_env(self) -> Iterator[Env]:
        fix = "Correct that, or give its options with `--set`."
        with errors_as_failures("It cannot be made", fix), constructing(0):
            env = make(self.spec)
        with contextlib.closing(env):
            yield env

    def spaces(self) -> str:
        with self.new_env() as env:
            for name in ("observation_space", "action_space"):
                if not isinstance(getattr(env.unwrapped, name, None), spaces.Space):
                    raise CheckFailed(f"It has no `{name}`.", "Set it to one of gymnasium.spaces.")
            fix = (
                "Follow Gymnasium's API. `reset(self, *, seed=None, options=None)` returns "
                "(observation, info), where info is a dict. `step(self, action)` takes any action "
                "in the space, and returns five values: (observation, reward, terminated, "
                "truncated, info)."
            )
            with errors_as_failures("Under random actions", fix):
                if problem := signature_problem(env):
                    raise CheckFailed(f"{problem.partition('. Gymnasium')[0]}.", fix)
                for event in rollout(env, 0, LENGTH):
                    check_event(event, env.observation_space)
        return f"{LENGTH:,} random steps keep to its spaces."

    def seeding(self) -> str:
        def play(env: Env, global_seed: int) -> list[Event]:
            with isolated_globals(global_seed):
                return list(rollout(env, 0, LENGTH // 5))

        with self.new_env() as first, self.new_env() as second:
            events = play(first, 1)
            if difference := first_difference(events, play(second, 2)):
                raise CheckFailed(
                    f"With one seed and the same actions, {difference}.",
                    "Call `super().reset(seed=seed)` first in `reset`, and draw only from "
                    "`self.np_random`.",
                )
            if difference := first_difference(events, play(first, 1)):
                raise CheckFailed(
                    f"It remembers earlier episodes after `reset(seed=0)`: {difference}.",
                    "Have `reset` set everything that `step` changes.",
                )
        return "One seed gives the same episodes."

    def model(self) -> str:
        with self.new_env() as env:
            model = ask_about(self.registry, "zoo_model", env)[0]
            if model is None:
                raise CheckSkipped("No plugin has a model of it, so its scores are sampled.")
            masked = model.masks is not None and has_mask(env, env.reset(seed=0)[1])
            model = model.restricted() if masked else model
            comparison = Comparison(env, self.spec.max_episode_steps, masked)
            plays = [
                *(comparison.play(seed, LENGTH) for seed in range(SEEDS)),
                *comparison.guided_plays(model),
            ]
            if fault := comparison.model_fault(model, plays):
                fix = "Make `step`, `reset` and the model agree: best build them from one table."
                raise CheckFailed(f"Its model {fault}.", fix)
            if model.steps_alike and (fault := comparison.draws_fault(model, plays)):
                raise CheckFailed(
                    f"Its model {fault}.",
                    "Draw one `self.np_random.random()` in each reset and step, and take the first "
                    "outcome whose cumulative probability exceeds it. Or drop `steps_alike`.",
                )
        steps = sum(len(events) for _, events in plays)
        return f"Its model explains {steps:,} steps, of random and of good policies."

    def twin(self) -> str:
        with self.new_env() as env:
            twin = lower(ask_about(self.registry, "zoo_twin", env)[0])
            model = ask_about(self.registry, "zoo_model", env)[0]
            if twin is None:
                if model and model.steps_alike:
                    raise CheckSkipped("Its model is its twin too.")
                raise CheckSkipped("No plugin has a twin of it, so it runs in Python.")
            if not is_lowered(twin) or not hasattr(twin, "rng") or not hasattr(twin, "bit_exact"):
                raise CheckFailed(
                    "Its twin is not a compiled `zoo.Twin`, so it would never be used.",
                    "Put @zoo.compiled on the class, give it `rng` and `bit_exact`, and let its "
                    "methods use only numbers, arrays and compiled objects.",
                )
            comparison = Comparison(env, self.spec.max_episode_steps, masked=False)
            length = LENGTH // 2 if twin.bit_exact else STEPS_IF_INEXACT
            plays = [comparison.play(seed, length) for seed in range(SEEDS)]
            guided = comparison.guided_plays(model) if model else ()
            if fault := comparison.twin_fault(twin, [*plays, *guided]):
                raise CheckFailed(
                    f"Its twin {fault}.",
                    "Have the twin make the same draws from `rng`, and the same arithmetic in the "
                    "same precision. If only rounding differs, set `bit_exact = False`.",
                )
        closely = "to the last bit" if twin.bit_exact else "closely"
        return f"Its twin matches {SEEDS * length:,} random steps {closely}."


def check_event(event: Event, space: spaces.Space[Any]) -> None:
    with warnings.catch_warnings(action="ignore"):
        if not space.contains(event.observation):
            dtype = getattr(event.observation, "dtype", type(event.observation).__name__)
            raise CheckFailed(
                f"{event}. That observation ({dtype}) is not in {brief(space)}.",
                "Match the space's shape, dtype and bounds, or widen `observation_space`.",
            )
    if not (isinstance(event.reward, Real | np.bool_) and math.isfinite(event.reward)):
        raise CheckFailed(f"{event}.", "Return the reward as one finite float.")
    if not all(isinstance(flag, bool | np.bool_) for flag in event[3:5]):
        fix = "Return `terminated` and `truncated` as bools, after the observation and the reward."
        raise CheckFailed(f"{event}, with truncated={event.truncated}.", fix)


def first_difference(first: list[Event], second: list[Event]) -> str | None:
    for one, other in zip(first, second, strict=True):
        if not data_equivalence(tuple(one), tuple(other), exact=True):
            return f"once {one}, and once {other}"
    return None
