"""The checks of an environment, its model and its twin."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from zoo.agent import Form
from zoo.compiler import is_lowered, lower
from zoo.config.environments import Env, ask_about, constructing, has_mask, make
from zoo.config.spec import EnvSpec
from zoo.conformance.findings import Fault, Inapplicable, blaming
from zoo.conformance.likelihood import Follower
from zoo.conformance.rollouts import Event, brief, rollout
from zoo.engine.arena import Arenas
from zoo.engine.seeding import own_globals
from zoo.registry import Registry
from zoo.spaces import adapt_observations, size

SEEDS, LENGTH = 10, 1000
INEXACT_LENGTH = 20  # after which chaos may have made much of a rounding error
TWIN_FORMS = (Form.INDEX, Form.VECTOR)


class EnvironmentChecks:
    names = ("spaces", "seeding", "model", "twin")

    def __init__(self, registry: Registry, spec: EnvSpec) -> None:
        self.registry, self.spec = registry, spec

    @contextlib.contextmanager
    def made(self) -> Iterator[Env]:
        fix = "Correct that, or give its options with `--set`."
        with blaming("It cannot be made", fix), own_globals(0), constructing(0):
            env = make(self.spec)
        with contextlib.closing(env):
            yield env

    def spaces(self) -> str:
        with self.made() as env:
            for name in ("observation_space", "action_space"):
                if not isinstance(getattr(env.unwrapped, name, None), spaces.Space):
                    raise Fault(f"It has no `{name}`.", "Set it to one of gymnasium.spaces.")
            fix = "Follow Gymnasium's `reset(self, *, seed=None, options=None)` and `step(self, "
            fix += "action)`, which returns five values and takes any action in the space."
            with blaming("Under random actions", fix):
                for event in rollout(env, 0, LENGTH):
                    check_event(event, env.observation_space)
        return f"{LENGTH:,} random steps keep to its spaces."

    def seeding(self) -> str:
        def play(env: Env, global_seed: int) -> list[Event]:
            with own_globals(global_seed):
                return list(rollout(env, 0, LENGTH // 5))

        with self.made() as first, self.made() as second:
            events = play(first, 1)
            if difference := first_difference(events, play(second, 2)):
                raise Fault(
                    f"With one seed and the same actions, {difference}.",
                    "Call `super().reset(seed=seed)` first in `reset`, and draw only from "
                    "`self.np_random`.",
                )
            if difference := first_difference(events, play(first, 1)):
                raise Fault(
                    f"It remembers earlier episodes after `reset(seed=0)`: {difference}.",
                    "Have `reset` set everything that `step` changes.",
                )
        return "One seed gives the same episodes."

    def model(self) -> str:
        with self.made() as env:
            model = ask_about(self.registry, "zoo_model", env)[0]
            if model is None:
                raise Inapplicable("No plugin has a model of it, so its scores are sampled.")
            if (n := size(env.action_space)) != model.n_actions:
                fix = "Give the model one action for each value of a finite action space."
                raise Fault(f"Its model has {model.n_actions} actions, and it has {n}.", fix)
            follower = Follower(model, env.observation_space)
            index = adapt_observations(env.action_space, [Form.INDEX]).convert
            fix = "Make `step`, `reset` and the model agree, best by building them from one table."
            for seed in range(SEEDS):
                for event in rollout(env, seed, LENGTH):
                    action = None if event.action is None else index(event.action)
                    if not follower.follow(event, action):
                        where = "" if action is None else f" {follower.where(follower.belief)}"
                        raise Fault(f"Its model rules out what happened{where}: {event}.", fix)
            masked = model.masks is not None and has_mask(env, env.reset(seed=0)[1])
        if tally := follower.misjudged():
            raise Fault(
                f"Its model expects outcomes such as {tally.example} {tally.expected:,.0f} times "
                f"in {tally.trials:,}, but they came {tally.seen:,} times.",
                fix,
            )
        if model.steps_alike and not self.is_trusted(masked):
            raise Fault(
                "Its model claims `steps_alike`, but one seed gives the two different episodes"
                + (" or masks." if masked else "."),
                "Draw one `self.np_random.random()` in each reset and step, and take the first "
                "outcome whose cumulative probability exceeds it. Or drop `steps_alike`.",
            )
        return f"Its model explains {SEEDS * LENGTH:,} random steps, and their frequencies."

    def is_trusted(self, masked: bool) -> bool:
        """Whether the model passes the audit that a run would put it to."""
        arenas = Arenas(self.registry)
        with warnings.catch_warnings(action="ignore"), contextlib.closing(arenas):
            return arenas.of(replace(self.spec, masked=masked)).model is not None

    def twin(self) -> str:
        with self.made() as env:
            twin = lower(ask_about(self.registry, "zoo_twin", env)[0])
            if twin is None:
                model = ask_about(self.registry, "zoo_model", env)[0]
                if model and model.steps_alike:
                    raise Inapplicable("Its model is its twin too.")
                raise Inapplicable("No plugin has a twin of it, so it runs in Python.")
            if not is_lowered(twin) or not hasattr(twin, "rng") or not hasattr(twin, "bit_exact"):
                raise Fault(
                    "Its twin is not a compiled `zoo.Twin`, so it would never be used.",
                    "Put @zoo.compiled on the class, give it `rng` and `bit_exact`, and let its "
                    "methods use only numbers, arrays and compiled objects.",
                )
            length = LENGTH // 2 if twin.bit_exact else INEXACT_LENGTH
            for seed in range(SEEDS):
                replay(env, twin, seed, length)
        closely = "to the last bit" if twin.bit_exact else "closely"
        return f"Its twin matches {SEEDS * length:,} random steps {closely}."


def check_event(event: Event, space: spaces.Space[Any]) -> None:
    with warnings.catch_warnings(action="ignore"):
        if not space.contains(event.observation):
            dtype = getattr(event.observation, "dtype", type(event.observation).__name__)
            raise Fault(
                f"{event}. That observation ({dtype}) is not in {brief(space)}.",
                "Match the space's shape, dtype and bounds, or widen `observation_space`.",
            )
    if not (isinstance(event.reward, Real | np.bool_) and math.isfinite(event.reward)):
        raise Fault(f"{event}.", "Return the reward as one finite float.")
    if not all(isinstance(flag, bool | np.bool_) for flag in event[3:]):
        fix = "Return `terminated` and `truncated` as bools, after the observation and the reward."
        raise Fault(f"{event}, with truncated={event.truncated}.", fix)


def first_difference(first: list[Event], second: list[Event]) -> str | None:
    for one, other in zip(first, second, strict=True):
        if not data_equivalence(tuple(one), tuple(other), exact=True):
            return f"once {one}, and once {other}"
    return None


def replay(env: Env, twin: Any, seed: int, length: int) -> None:
    """Give the twin the actions that the environment gets."""
    see, take = (
        adapt_observations(space, TWIN_FORMS).convert
        for space in (env.observation_space, env.action_space)
    )
    tolerance = 0 if twin.bit_exact else 1e-4
    twin.rng = np.random.default_rng(seed)
    for t, event in enumerate(rollout(env, seed, length)):
        if event.action is None:
            copy = Event(None, twin.reset())
        else:
            copy = Event(event.action, *twin.step(take(event.action)))
        real = event._replace(observation=see(event.observation))
        wanted, given = (np.append(each.observation, each[2:4]) for each in (real, copy))
        if len(wanted) != len(given) or not np.allclose(wanted, given, tolerance, tolerance):
            raise Fault(
                f"At step {t} of seed {seed}, its {real}, but the twin's {copy}.",
                "Have the twin make the same draws from `rng`, and the same arithmetic in the same "
                "precision. If only rounding differs, set `bit_exact = False`.",
            )
