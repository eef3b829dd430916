"""The questions about a matchup's environment that only running its code can answer.

`EnvCheckProcess` calls these functions. Each takes a registry, a `keep_alive` to call as a sign
that it has not hung, and then its own arguments.
"""

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from zoo.config.wrappers import keyword_problems
from zoo.environments.checks.before_training import (
    ChecksBeforeTraining,
    InstancePairReport,
    SingleInstanceReport,
    WrappedEnvInfo,
)
from zoo.environments.checks.digests import (
    Digests,
    differing,
    digest,
    instance_data,
    local_modules,
    module_data,
)
from zoo.environments.episode_limits import registered_limit
from zoo.environments.making import ask_about, constructing, layers, make
from zoo.environments.registrations import creator_of, find_env
from zoo.environments.space_conversion import adapt_observations
from zoo.environments.task import EnvSpaces
from zoo.environments.true_values import find_true_values
from zoo.importing.process_state import modules_of_registration
from zoo.interface.agent import Form
from zoo.interface.errors import BadInput, summarise
from zoo.records.json_data import to_json_data
from zoo.records.spec import EnvSpec, Prediction, RunSpec
from zoo.registry.plugins import Registry

KeepAlive = Callable[[], None]
Problems = dict[tuple[str, ...], str]  # by their place in the matchup


class EnvProblems(BadInput):
    """Problems with a matchup's environment, each at its place in the matchup."""

    def __init__(self, problems: Problems) -> None:
        super().__init__(problems)
        self.problems = problems


@dataclass(frozen=True)
class RegistrationFacts:
    """What an environment's id is registered as, once its code has been imported."""

    id: str  # in the spelling that Gymnasium knows
    limit: int | None
    facts: Mapping[str, Any]  # its entry point, options and wrappers
    modules: frozenset[str]
    data: Digests  # of its options and its modules


@dataclass(frozen=True)
class EnvFacts:
    """Facts about an environment built with one set of options, and about its stand-ins."""

    interface: EnvSpaces
    modules: frozenset[str]  # the modules of the environment, its model and its twin
    n_states: int | None  # of its model
    has_masks: bool  # in its model
    has_twin: bool
    inexact_twin: bool
    model_digest: bytes
    random_attribute: str | None = None  # an attribute that depends on the seed, if there is a twin


def describe_registration(
    registry: Registry, keep_alive: KeepAlive, name: str, attempt: int
) -> RegistrationFacts:
    """Import an environment's code and describe its id. `attempt` only bypasses the cache."""
    try:
        env_id, found = find_env(name)
        creator = creator_of(found)
    except Exception as error:
        raise EnvProblems({("env",): summarise(error)}) from None
    modules = {*modules_of_registration(found), *env_id.split(":")[:-1]}
    modules.update(each.entry_point.partition(":")[0] for each in found.additional_wrappers)
    facts = {key: vars(found)[key] for key in ("entry_point", "kwargs", "additional_wrappers")}
    data = {f"its option '{key}'": digest([value]) for key, value in found.kwargs.items()}
    own = {*modules, getattr(creator, "__module__", ""), *local_modules()}
    data |= module_data(each for each in own if not each.startswith("gymnasium"))
    limit = registered_limit(found)
    return RegistrationFacts(env_id, limit, to_json_data(facts), frozenset(modules), data)


def describe_env(
    registry: Registry, keep_alive: KeepAlive, spec: EnvSpec, key: str, options: Mapping[str, Any]
) -> EnvFacts:
    """Build an environment and describe it. `options` are the ones under `key` in the matchup."""
    creator = creator_of(find_env(spec.id)[1])
    if problems := keyword_problems(spec.id, creator, options):
        raise EnvProblems({(key, name): problem for name, problem in problems.items()})
    try:
        first, data = build(registry, spec, 0)
        if first.n_states or first.has_twin:
            second, other_data = build(registry, spec, 1)
            if second.model_digest != first.model_digest:
                raise BadInput(
                    "it comes out differently each time, so an agent would train in one world and "
                    "be scored in another. Give it a fixed map"
                )
            return replace(first, random_attribute=next(iter(differing(data, other_data)), None))
    except (Exception, SystemExit) as error:
        # Gymnasium raises a TypeError again, with every option appended to its message.
        original = error.__cause__ if isinstance(error, TypeError) else None
        cause = summarise(original or error).removeprefix("ValueError: ").rstrip(".")
        blamed = [name for name in options if re.search(rf"\b{re.escape(name)}\b", cause)]
        at = (key, *blamed[:1]) if options else ("env",)
        raise EnvProblems({at: f"cannot make {spec.id}: {cause}."}) from None
    return first


def build(registry: Registry, spec: EnvSpec, seed: int) -> tuple[EnvFacts, Digests]:
    with constructing(seed), make(spec) as env:
        model, model_plugin = ask_about(registry, "zoo_model", env)
        twin, twin_plugin = ask_about(registry, "zoo_twin", env)
        modules = {type(layer).__module__ for layer in layers(env)}
        modules.update(plugin.module for plugin in (model_plugin, twin_plugin) if plugin)
        modules.update([] if twin is None else [type(twin).__module__])
        found = EnvFacts(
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
    registry: Registry, keep_alive: KeepAlive, spec: EnvSpec, prediction: Prediction
) -> str | None:
    """Why the true values for a prediction task cannot be computed, or None if they can."""
    try:
        with constructing(0), make(spec) as env:
            index = adapt_observations(env.observation_space, [Form.INDEX])
            find_true_values(prediction, ask_about(registry, "zoo_model", env)[0], index)
    except Exception as error:
        return summarise(error)
    return None


def try_wrappers(registry: Registry, keep_alive: KeepAlive, spec: RunSpec) -> WrappedEnvInfo:
    """Build the environment in its wrappers, and describe the result."""
    return ChecksBeforeTraining(spec, keep_alive).stack()


def try_one_instance(
    registry: Registry, keep_alive: KeepAlive, spec: RunSpec
) -> SingleInstanceReport | None:
    """Try one instance. Returns None if it cannot be made, which its runs will then report."""
    with contextlib.suppress(Exception, SystemExit):
        return ChecksBeforeTraining(spec, keep_alive).alone()
    return None


def try_two_instances(
    registry: Registry, keep_alive: KeepAlive, spec: RunSpec
) -> InstancePairReport | None:
    """Try two instances side by side. Returns None if they cannot both exist."""
    with contextlib.suppress(Exception, SystemExit):
        return ChecksBeforeTraining(spec, keep_alive).together()
    return None
