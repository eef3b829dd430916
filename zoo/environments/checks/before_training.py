"""Steps a matchup's environment briefly before training, to find out how runs must treat it.

These checks show whether the wrappers work, where the score can be read, and whether two
instances of the environment are alike and independent.
"""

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

from zoo.environments.budget_counting import HostWrapper
from zoo.environments.checks.digests import (
    Digests,
    differing,
    digest,
    instance_data,
    local_modules,
    module_data,
)
from zoo.environments.checks.old_gym_api import signature_problem
from zoo.environments.checks.step_events import brief, rollout
from zoo.environments.instance import Instance
from zoo.environments.making import Env, Step, constructing, layers, make, wrap
from zoo.environments.masks import mask_of
from zoo.environments.task import EnvSpaces
from zoo.interface.errors import BadInput, suggest, summarise
from zoo.records.spec import RunSpec, Score
from zoo.seeding.global_generators import isolated_globals, seed_globals

CHECK_STEPS = 25
MORE_INSTANCES, MORE_SECONDS = 20, 1.0  # limits on the search for an instance that differs
RAISED = "raised"  # recorded in place of an event when the environment raises
# Wrappers that change what an agent sees of an episode, but not the episode itself. A subclass is
# passive too, unless it overrides `step` or `reset`.
PASSIVE_WRAPPERS = (
    *(gymnasium.Wrapper, gymnasium.ObservationWrapper, gymnasium.RewardWrapper),
    *(wrappers.FrameStackObservation, wrappers.TimeAwareObservation, wrappers.DelayObservation),
    *(wrappers.NormalizeReward, wrappers.RecordEpisodeStatistics, wrappers.TimeLimit),
)


class EnvProblem(BadInput):
    """A fault in a matchup's environment, wrappers or score.

    `culprit` says where to report it: a key of the matchup, or the index of a wrapper.
    """

    def __init__(self, culprit: str | int, message: str) -> None:
        super().__init__(culprit, message)
        self.culprit, self.message = culprit, message


@dataclass(frozen=True)
class WrappedEnvInfo:
    """What the checks found out about an environment in its wrappers."""

    interface: EnvSpaces
    score_depth: int
    learns: bool  # whether a wrapper keeps a running mean
    passive: bool  # whether the wrappers only change how episodes are shown
    mask_problem: str | None


@dataclass(frozen=True)
class PlayDigests:
    """Digests of a new instance's attributes, and of what it did on a fixed seed."""

    when_made: Digests = field(compare=False)  # a seeded reset may replace these values
    events: bytes
    after_play: Digests
    raised: bool

    def layout_differences(self, other: "PlayDigests") -> list[str]:
        """The attributes in which two instances differed both when made and after playing."""
        later = differing(self.after_play, other.after_play)
        return [name for name in differing(self.when_made, other.when_made) if name in later]


@dataclass(frozen=True)
class SingleInstanceReport:
    """The result of playing one instance twice on the same seed."""

    first: PlayDigests
    again: bytes  # the events of a second play of the same instance
    changes_shared_data: bool  # whether its steps wrote to its modules or classes
    seconds: float


@dataclass(frozen=True)
class InstancePairReport:
    """The result of playing two instances that exist at the same time."""

    first: PlayDigests
    second: PlayDigests  # of a second instance
    interleaved: bytes  # the events of the first instance again, while the second is stepped too


class StepRecorder(HostWrapper):
    """Keeps the result of the latest step that passed through this point of the wrappers."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.latest: Step | None = None
        self.is_stepping = False

    def step(self, action: Any) -> Step:
        self.is_stepping = True
        self.latest = self.env.step(action)
        self.is_stepping = False
        return self.latest


class ChecksBeforeTraining:
    """The checks of one environment. `keep_alive` is called at each step, to show progress."""

    def __init__(self, spec: RunSpec, keep_alive: Callable[[], None]) -> None:
        self.spec, self.keep_alive = spec, keep_alive
        for wrapper in spec.wrappers:  # imported now, since that may take long
            pkgutil.resolve_name(wrapper.path)

    def stack(self) -> WrappedEnvInfo:
        """Apply and try the wrappers one at a time, so that an EnvProblem names the faulty one."""
        with constructing(0), contextlib.ExitStack() as closing:
            env = base = closing.enter_context(make(self.spec.env))
            try:
                self.check_signatures(base, "env")
                list(rollout(base, 0, 2))
            except EnvProblem:
                raise
            except Exception:  # its runs will fail too, and report the error
                works = False
            else:
                works = True
            recorders, passive = [StepRecorder(base)], True
            for number, wrapper in enumerate(self.spec.wrappers):
                try:
                    before = instance_data(base)
                    env = wrap(recorders[-1], [wrapper])
                    passive &= is_passive(env, recorders[-1]) and before == instance_data(base)
                    if works:
                        self.check_signatures(env, number)
                        with refusing_bypass(recorders[0], number, wrapper.path):
                            list(rollout(env, 0, 2))
                except EnvProblem:
                    raise
                except Exception as error:
                    problem = f"cannot apply {wrapper.path}: {summarise(error)}"
                    raise EnvProblem(number, problem) from None
                recorders.append(StepRecorder(env))
            closing.pop_all()
        with isolated_globals(0), contextlib.closing(env):
            return WrappedEnvInfo(
                EnvSpaces.of(env),
                self.score_depth(recorders) if works else 0,
                learns=any(hasattr(layer, "update_running_mean") for layer in layers(env)),
                passive=passive,
                mask_problem=mask_problem(env) if works and self.spec.env.masked else None,
            )

    def check_signatures(self, env: Env, culprit: str | int) -> None:
        self.keep_alive()
        if problem := signature_problem(env):
            raise EnvProblem(culprit, f"{problem}.")

    def score_depth(self, recorders: list[StepRecorder]) -> int:
        """How many wrappers it takes until the score can be read from the reward or `info`."""
        score, keys = self.spec.score, set[str]()
        try:
            for event in rollout(recorders[-1], 0, self.spec.env.max_episode_steps + 1):
                self.keep_alive()
                if event.action is None:
                    continue
                steps = [
                    (depth, each.latest) for depth, each in enumerate(recorders) if each.latest
                ]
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
            raise EnvProblem("score", problem) from None
        if not score:
            fix = "Give the matchup a wrapper such as mo_gymnasium.wrappers.LinearReward."
            raise EnvProblem("env", f"its reward is {brief(event.reward)}, not one number. {fix}")
        hint = suggest(score.info, keys) if keys else "Its info is empty: remove 'score'."
        raise EnvProblem("score", f"an episode's info never held '{score.info}'. {hint}")

    def alone(self) -> SingleInstanceReport:
        """Play one instance twice, and watch whether it writes to data that instances share."""
        began = time.monotonic()
        with contextlib.closing(self.instance()) as instance:
            first, modules = self.play(instance), modules_of(instance.env)
            again, shared = [], []
            # The first play filled any caches, so a change now is a real write to shared data.
            for event in self.events(instance.env, 0):
                again.append(event)
                if len(again) in (1, 2, CHECK_STEPS):
                    shared.append(module_data(modules))
        changes = any(differing(shared[0], later) for later in shared)
        return SingleInstanceReport(first, digest(again), changes, time.monotonic() - began)

    def together(self) -> InstancePairReport | None:
        """Play two instances side by side. Return None if only the first one works."""
        with contextlib.ExitStack() as closing:
            began = time.monotonic()
            one = closing.enter_context(contextlib.closing(self.instance()))
            first = self.play(one)
            other = closing.enter_context(contextlib.closing(self.instance()))
            second, interleaved = self.play(other), []
            if second.raised and not first.raised:
                return None
            for _ in range(MORE_INSTANCES):  # a random layout may have few variants
                if second != first or time.monotonic() > began + MORE_SECONDS:
                    break
                with contextlib.closing(self.instance()) as another:
                    second = self.play(another)
            if self.spec.held_out:  # the held-out options might leak into the first instance
                other = Instance(self.spec, self.spec.eval_env, 0)
                closing.callback(other.close)
            others = self.events(other.env, 1, 2 * CHECK_STEPS)
            for t, event in enumerate(self.events(one.env, 0)):
                interleaved.append(event)
                with isolated_globals(t + 1):  # scoring has its own global generators too
                    list(itertools.islice(others, 2))
        return InstancePairReport(first, second, digest(interleaved))

    def instance(self) -> Instance:
        return Instance(self.spec, self.spec.env, 0)

    def play(self, instance: Instance) -> PlayDigests:
        when_made, events = instance_data(instance.env), list(self.events(instance.env, 0))
        return PlayDigests(
            when_made, digest(events), instance_data(instance.env), events[-1] == RAISED
        )

    def events(self, env: Env, seed: int, length: int = CHECK_STEPS) -> Iterator[str]:
        """Yield a digest of each event, and RAISED if the environment raises.

        An exception is not reported as a problem here, since a run's actions may never cause it.
        """
        seed_globals(seed)
        try:
            env.unwrapped.action_space.seed(seed)  # for a wrapper that samples actions
            for event in rollout(env, seed, length):
                self.keep_alive()
                yield digest(event).hex()
        except Exception:
            yield RAISED


@contextlib.contextmanager
def refusing_bypass(lowest: StepRecorder, culprit: int, name: str) -> Iterator[None]:
    """Raise EnvProblem if a wrapper steps the unwrapped environment directly.

    Such a step skips `lowest`, where a run counts its budget and its score.
    """
    unwrapped: Any = lowest.unwrapped
    own = vars(unwrapped).get("step")

    def guarded(env: Env, action: Any) -> Any:
        if env is unwrapped and not lowest.is_stepping:
            problem = f"{name} steps `env.unwrapped`, where zoo cannot count steps or rewards"
            raise EnvProblem(culprit, f"{problem}. Have it step the environment that it is given.")
        return own(action) if own else type(env).step(env, action)

    # A bound method, so that a deep copy made for looking ahead steps the copy.
    unwrapped.step = MethodType(guarded, unwrapped)
    try:
        yield
    finally:
        del unwrapped.step
        if own:
            unwrapped.step = own


def holds_score(score: Score | None, reward: Any, info: dict[str, Any]) -> bool:
    if score is None:
        return np.size(reward) == 1
    if score.info in info:
        float(info[score.info])  # raises if it is not a number
    return score.info in info


def is_passive(env: Env, beneath: Env) -> bool:
    """Whether all the wrappers between `env` and `beneath` are passive."""
    added = itertools.takewhile(lambda layer: layer is not beneath, layers(env))
    methods = [(cls.step, cls.reset) for cls in PASSIVE_WRAPPERS]
    return all((type(each).step, type(each).reset) in methods for each in added)


def mask_problem(env: Env) -> str | None:
    try:
        mask_of(env, env.reset(seed=0)[1])
    except Exception as error:
        return summarise(error)
    return None


def modules_of(env: Env) -> set[str]:
    """The modules that could hold data shared between instances of `env`."""
    classes = (cls for layer in layers(env) for cls in type(layer).__mro__)
    names = {cls.__module__ for cls in classes if issubclass(cls, gymnasium.Env)}
    return local_modules() | {each for each in names if not each.startswith(("gymnasium.", "zoo."))}
