"""Short trials of an environment in its wrappers, for what its description does not show."""

import contextlib
import itertools
import pkgutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from zoo.environments.checks.digests import (
    Digests,
    differing,
    digest,
    instance_data,
    local_modules,
    module_data,
)
from zoo.environments.checks.old_gym_api import signature_problem
from zoo.environments.checks.rollouts import brief, rollout
from zoo.environments.counting import HostWrapper
from zoo.environments.instance import Instance
from zoo.environments.making import Env, Step, constructing, layers, make, wrap
from zoo.environments.masks import mask_of
from zoo.environments.task import EnvSpaces
from zoo.interface.errors import BadInput, suggest, summarise
from zoo.records.spec import RunSpec, Score
from zoo.seeding.global_generators import isolated_globals, seed_globals

TRIAL_STEPS = 25
MORE_INSTANCES, MORE_SECONDS = 20, 1.0  # the most that are tried, and for how long
RAISED = "raised"  # in place of an event
# Wrappers that change what an agent sees of an episode, but not the episode. So do their subclasses
# that leave `step` and `reset` alone.
PASSIVE = (
    *(gymnasium.Wrapper, gymnasium.ObservationWrapper, gymnasium.RewardWrapper),
    *(wrappers.FrameStackObservation, wrappers.TimeAwareObservation, wrappers.DelayObservation),
    *(wrappers.NormalizeReward, wrappers.RecordEpisodeStatistics, wrappers.TimeLimit),
)


class Faulty(BadInput):
    """`culprit` is a key of the matchup, or the number of a wrapper."""

    def __init__(self, culprit: str | int, message: str) -> None:
        super().__init__(culprit, message)
        self.culprit, self.message = culprit, message


@dataclass(frozen=True)
class Stack:
    """An environment in its wrappers."""

    interface: EnvSpaces
    score_depth: int
    learns: bool  # whether a wrapper keeps a running mean
    passive: (
        bool  # whether the wrappers leave the episodes as they are, and only show them otherwise
    )
    mask_problem: str | None


@dataclass(frozen=True)
class Play:
    """What one new instance held, and did on a fixed seed. Each is a digest."""

    made: Digests = field(compare=False)  # since a seeded reset may replace it
    events: bytes
    played: Digests
    raised: bool

    def layout_unlike(self, other: "Play") -> list[str]:
        """The attributes that differed from the start, and still do."""
        later = differing(self.played, other.played)
        return [name for name in differing(self.made, other.made) if name in later]


@dataclass(frozen=True)
class Alone:
    first: Play
    again: bytes  # the events of a second play of the same instance
    changes_shared_data: bool  # whether its steps wrote to its modules or classes
    seconds: float


@dataclass(frozen=True)
class Together:
    first: Play
    second: Play  # of another instance, made beside it
    disturbed: bytes  # the events of the first's second play, while the other plays too


class Watch(HostWrapper):
    """Keeps the latest step that passed it."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.latest: Step | None = None
        self.is_stepping = False

    def step(self, action: Any) -> Step:
        self.is_stepping = True
        self.latest = self.env.step(action)
        self.is_stepping = False
        return self.latest


class Trials:
    """`pulse` hears of each step, as a sign of life."""

    def __init__(self, spec: RunSpec, pulse: Callable[[], None]) -> None:
        self.spec, self.pulse = spec, pulse
        for wrapper in spec.wrappers:  # imported now, since that may take long
            pkgutil.resolve_name(wrapper.path)

    def stack(self) -> Stack:
        """Builds it wrapper by wrapper, so as to blame the right one. Raises Faulty."""
        with constructing(0), contextlib.ExitStack() as closing:
            env = base = closing.enter_context(make(self.spec.env))
            try:
                self.check_signatures(base, "env")
                list(rollout(base, 0, 2))
            except Faulty:
                raise
            except Exception:  # an environment that raises is left to fail its runs
                works = False
            else:
                works = True
            watches, passive = [Watch(base)], True
            for number, wrapper in enumerate(self.spec.wrappers):
                try:
                    before = instance_data(base)
                    env = wrap(watches[-1], [wrapper])
                    passive &= is_passive(env, watches[-1]) and before == instance_data(base)
                    if works:
                        self.check_signatures(env, number)
                        with refusing_bypass(watches[0], number, wrapper.path):
                            list(rollout(env, 0, 2))
                except Faulty:
                    raise
                except Exception as error:
                    problem = f"cannot apply {wrapper.path}: {summarise(error)}"
                    raise Faulty(number, problem) from None
                watches.append(Watch(env))
            closing.pop_all()
        with isolated_globals(0), contextlib.closing(env):
            return Stack(
                EnvSpaces.of(env),
                self.score_depth(watches) if works else 0,
                learns=any(hasattr(layer, "update_running_mean") for layer in layers(env)),
                passive=passive,
                mask_problem=mask_problem(env) if works and self.spec.env.masked else None,
            )

    def check_signatures(self, env: Env, culprit: str | int) -> None:
        self.pulse()
        if problem := signature_problem(env):
            raise Faulty(culprit, f"{problem}.")

    def score_depth(self, watches: list[Watch]) -> int:
        """How many wrappers lie beneath the first place where the score can be read."""
        score, keys = self.spec.score, set[str]()
        try:
            for event in rollout(watches[-1], 0, self.spec.env.max_episode_steps + 1):
                self.pulse()
                if event.action is None:
                    continue
                steps = [(depth, each.latest) for depth, each in enumerate(watches) if each.latest]
                for depth, (_, reward, _, _, info) in steps:
                    if holds_score(score, reward, info):
                        return depth
                    keys.update(map(str, info))
                if event.terminated or event.truncated or not score:
                    break
        except Exception as error:
            if not score:
                return 0  # its runs will fail, and say why
            problem = f"cannot read '{score.info}' as a number: {summarise(error)}"
            raise Faulty("score", problem) from None
        if not score:
            fix = "Give the matchup a wrapper such as mo_gymnasium.wrappers.LinearReward."
            raise Faulty("env", f"its reward is {brief(event.reward)}, not one number. {fix}")
        hint = suggest(score.info, keys) if keys else "Its info is empty: remove 'score'."
        raise Faulty("score", f"an episode's info never held '{score.info}'. {hint}")

    def alone(self) -> Alone:
        began = time.monotonic()
        with contextlib.closing(self.instance()) as instance:
            first, modules = self.play(instance), modules_of(instance.env)
            again, shared = [], []
            for event in self.events(instance.env, 0):  # which fills no cache that is not full
                again.append(event)
                if len(again) in (1, 2, TRIAL_STEPS):
                    shared.append(module_data(modules))
        changes = any(differing(shared[0], later) for later in shared)
        return Alone(first, digest(again), changes, time.monotonic() - began)

    def together(self) -> Together | None:
        """None if only the first of two instances works."""
        with contextlib.ExitStack() as closing:
            began = time.monotonic()
            one = closing.enter_context(contextlib.closing(self.instance()))
            first = self.play(one)
            other = closing.enter_context(contextlib.closing(self.instance()))
            second, disturbed = self.play(other), []
            if second.raised and not first.raised:
                return None
            for _ in range(MORE_INSTANCES):  # a random layout may have few variants
                if second != first or time.monotonic() > began + MORE_SECONDS:
                    break
                with contextlib.closing(self.instance()) as another:
                    second = self.play(another)
            if self.spec.held_out:  # whose options might reach the first
                other = Instance(self.spec, self.spec.eval_env, 0)
                closing.callback(other.close)
            others = self.events(other.env, 1, 2 * TRIAL_STEPS)
            for t, event in enumerate(self.events(one.env, 0)):
                disturbed.append(event)
                with isolated_globals(t + 1):  # as scoring has
                    list(itertools.islice(others, 2))
        return Together(first, second, digest(disturbed))

    def instance(self) -> Instance:
        return Instance(self.spec, self.spec.env, 0)

    def play(self, instance: Instance) -> Play:
        made, events = instance_data(instance.env), list(self.events(instance.env, 0))
        return Play(made, digest(events), instance_data(instance.env), events[-1] == RAISED)

    def events(self, env: Env, seed: int, length: int = TRIAL_STEPS) -> Iterator[str]:
        """An exception ends them. It is left to fail the runs, whose actions may never meet it."""
        seed_globals(seed)
        try:
            env.unwrapped.action_space.seed(seed)  # for a wrapper that samples actions
            for event in rollout(env, seed, length):
                self.pulse()
                yield digest(event).hex()
        except Exception:
            yield RAISED


@contextlib.contextmanager
def refusing_bypass(lowest: Watch, culprit: int, name: str) -> Iterator[None]:
    """Steps that do not pass the place of `lowest` would count for no budget and no score."""
    bare: Any = lowest.unwrapped
    own = vars(bare).get("step")

    def guarded(env: Env, action: Any) -> Any:
        if env is bare and not lowest.is_stepping:
            problem = f"{name} steps `env.unwrapped`, where zoo cannot count steps or rewards"
            raise Faulty(culprit, f"{problem}. Have it step the environment that it is given.")
        return own(action) if own else type(env).step(env, action)

    bare.step = MethodType(guarded, bare)  # so that a copy, for looking ahead, steps itself
    try:
        yield
    finally:
        del bare.step
        if own:
            bare.step = own


def holds_score(score: Score | None, reward: Any, info: dict[str, Any]) -> bool:
    if score is None:
        return np.size(reward) == 1
    if score.info in info:
        float(info[score.info])  # which raises if it is no number
    return score.info in info


def is_passive(env: Env, beneath: Env) -> bool:
    added = itertools.takewhile(lambda layer: layer is not beneath, layers(env))
    methods = [(cls.step, cls.reset) for cls in PASSIVE]
    return all((type(each).step, type(each).reset) in methods for each in added)


def mask_problem(env: Env) -> str | None:
    try:
        mask_of(env, env.reset(seed=0)[1])
    except Exception as error:
        return summarise(error)
    return None


def modules_of(env: Env) -> set[str]:
    classes = (cls for layer in layers(env) for cls in type(layer).__mro__)
    names = {cls.__module__ for cls in classes if issubclass(cls, gymnasium.Env)}
    return local_modules() | {each for each in names if not each.startswith(("gymnasium.", "zoo."))}
