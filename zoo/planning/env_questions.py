"""Questions about a matchup's environment that only running its code can answer.

Each is a function of a registry, a sign of life and its own arguments. `EnvCheckProcess` asks them.
"""

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from zoo.config.wrappers import keyword_problems
from zoo.environments.checks.digests import (
    Digests,
    differing,
    digest,
    instance_data,
    local_modules,
    module_data,
)
from zoo.environments.checks.dry_runs import (
    DryRuns,
    InstancePairReport,
    SingleInstanceReport,
    WrappedEnvInfo,
)
from zoo.environments.making import ask_about, constructing, layers, make
from zoo.environments.registrations import creator_of, find_env
from zoo.environments.spaces import adapt_observations
from zoo.environments.task import EnvSpaces
from zoo.environments.true_values import find_true_values
from zoo.importing.process_state import makers_of
from zoo.interface.agent import Form
from zoo.interface.errors import BadInput, summarise
from zoo.provenance.keys import plain
from zoo.records.spec import EnvSpec, Prediction, RunSpec
from zoo.registry.plugins import Registry

Heartbeat = Callable[[], None]
Problems = dict[tuple[str, ...], str]  # by their place in the matchup


class Problematic(BadInput):
    def __init__(self, problems: Problems) -> None:
        super().__init__(problems)
        self.problems = problems


@dataclass(frozen=True)
class Registered:
    """An id, as importing its code has registered it."""

    id: str  # in the spelling that Gymnasium knows
    limit: int | None
    facts: Mapping[str, Any]  # what the id stands for
    modules: frozenset[str]
    data: Digests  # of its options and its modules


@dataclass(frozen=True)
class Built:
    """An environment with one set of options, and what plugins offer in its place."""

    interface: EnvSpaces
    modules: frozenset[str]  # the code behind it, its model and its twin
    n_states: int | None  # of its model
    has_masks: bool  # in its model
    has_twin: bool
    inexact_twin: bool
    model_digest: bytes
    drawn: str | None = None  # an attribute that depends on the seed, if there is a twin


def registered(registry: Registry, pulse: Heartbeat, name: str, attempt: int) -> Registered:
    """`attempt` only tells repeated questions apart."""
    try:
        env_id, found = find_env(name)
        creator = creator_of(found)
    except Exception as error:
        raise Problematic({("env",): summarise(error)}) from None
    modules = {*makers_of(found), *env_id.split(":")[:-1]}
    modules.update(each.entry_point.partition(":")[0] for each in found.additional_wrappers)
    facts = {key: vars(found)[key] for key in ("entry_point", "kwargs", "additional_wrappers")}
    data = {f"its option '{key}'": digest([value]) for key, value in found.kwargs.items()}
    own = {*modules, getattr(creator, "__module__", ""), *local_modules()}
    data |= module_data(each for each in own if not each.startswith("gymnasium"))
    # An Atari game has a limit of its own, which Gymnasium does not know of.
    limit = found.max_episode_steps or found.kwargs.get("max_num_frames_per_episode")
    return Registered(env_id, limit, plain(facts), frozenset(modules), data)


def built(
    registry: Registry, pulse: Heartbeat, spec: EnvSpec, key: str, own: Mapping[str, Any]
) -> Built:
    """`own` are the options that stand under `key`."""
    creator = creator_of(find_env(spec.id)[1])
    if problems := keyword_problems(spec.id, creator, own):
        raise Problematic({(key, name): problem for name, problem in problems.items()})
    try:
        first, data = build(registry, spec, 0)
        if first.n_states or first.has_twin:
            second, other_data = build(registry, spec, 1)
            if second.model_digest != first.model_digest:
                raise BadInput(
                    "it comes out differently each time, so an agent would train in one world and "
                    "be scored in another. Give it a fixed map"
                )
            return replace(first, drawn=next(iter(differing(data, other_data)), None))
    except (Exception, SystemExit) as error:
        # Gymnasium raises a TypeError again, with every option appended to its message.
        original = error.__cause__ if isinstance(error, TypeError) else None
        cause = summarise(original or error).removeprefix("ValueError: ").rstrip(".")
        blamed = [name for name in own if re.search(rf"\b{re.escape(name)}\b", cause)]
        at = (key, *blamed[:1]) if own else ("env",)
        raise Problematic({at: f"cannot make {spec.id}: {cause}."}) from None
    return first


def build(registry: Registry, spec: EnvSpec, seed: int) -> tuple[Built, Digests]:
    with constructing(seed), make(spec) as env:
        model, modeller = ask_about(registry, "zoo_model", env)
        twin, twin_maker = ask_about(registry, "zoo_twin", env)
        modules = {type(layer).__module__ for layer in layers(env)}
        modules.update(plugin.module for plugin in (modeller, twin_maker) if plugin)
        modules.update([] if twin is None else [type(twin).__module__])
        found = Built(
            EnvSpaces.of(env),
            frozenset(modules),
            n_states=model.n_states if model else None,
            has_masks=bool(model) and model.masks is not None,
            has_twin=twin is not None,
            inexact_twin=twin is not None and not twin.bit_exact,
            model_digest=digest(model.tables() if model else None),
        )
        data = instance_data(env) if twin else {}
    return found, data


def prediction_problem(
    registry: Registry, pulse: Heartbeat, spec: EnvSpec, prediction: Prediction
) -> str | None:
    try:
        with constructing(0), make(spec) as env:
            index = adapt_observations(env.observation_space, [Form.INDEX])
            find_true_values(prediction, ask_about(registry, "zoo_model", env)[0], index)
    except Exception as error:
        return summarise(error)
    return None


def stack(registry: Registry, pulse: Heartbeat, spec: RunSpec) -> WrappedEnvInfo:
    return DryRuns(spec, pulse).stack()


def alone(registry: Registry, pulse: Heartbeat, spec: RunSpec) -> SingleInstanceReport | None:
    """None if the environment cannot be made again. That is left to fail its runs."""
    with contextlib.suppress(Exception, SystemExit):
        return DryRuns(spec, pulse).alone()
    return None


def together(registry: Registry, pulse: Heartbeat, spec: RunSpec) -> InstancePairReport | None:
    """None if two instances cannot live side by side."""
    with contextlib.suppress(Exception, SystemExit):
        return DryRuns(spec, pulse).together()
    return None
