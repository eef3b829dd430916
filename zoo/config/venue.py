"""Checks a matchup's environment by building it."""

import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator

from zoo.config import schema
from zoo.config.document import Document, Place
from zoo.config.environments import Env, ask_about, layers, make
from zoo.config.probing import check_score, repeats_itself
from zoo.config.recordings import Columns
from zoo.config.spec import DatasetSpec, EnvSpec
from zoo.config.wrappers import check_keywords
from zoo.errors import BadInput, suggest, summarise
from zoo.model import Model, Twin
from zoo.registry import Registry
from zoo.surroundings import makers_of

# The episode limit for an environment that has none.
LIMIT_WITH_MODEL, LIMIT_WITHOUT = 1_000, 10_000
NO_LIMIT = -1  # to gymnasium.make

Built = tuple[Env, Model | None, Twin | None]


@dataclass(frozen=True)
class Venue:
    """A matchup's environments, for training and for scoring."""

    spec: EnvSpec
    eval_spec: EnvSpec
    env: Env
    eval_model: Model | None
    limit_imposed: bool
    registration: Mapping[str, Any]  # what the id stands for
    modules: frozenset[str]  # the code behind it, its model and its twin
    registrars: frozenset[str]  # the plugins to load for its id
    inexact_twin: bool
    recording: Columns | None = None
    dataset: DatasetSpec | None = None


def find_env(name: str) -> tuple[str, Any]:
    """An id in the spelling that Gymnasium knows, and its registration."""
    module, colon, wanted = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise BadInput(f"cannot import '{module}': {summarise(error)}") from error
    known = gymnasium.registry
    ids = {env_id.casefold(): env_id for env_id in known}
    if (found := wanted if wanted in known else ids.get(wanted.casefold())) is not None:
        return f"{module}{colon}{found}", known[found]
    stem = re.sub(r"-v\d+$", "", wanted.casefold())
    versions = [
        spec for spec in known.values() if re.sub(r"-v\d+$", "", spec.id.casefold()) == stem
    ]
    if versions:
        hint = f"Use '{max(versions, key=lambda spec: spec.version or 0).id}'."
    else:
        hint = suggest(wanted, known, "For one from another package, write 'module:Id-v0'.")
    raise BadInput(f"unknown environment '{name}'. {hint}")


def creator_of(registration: Any) -> Any:
    entry_point = registration.entry_point
    return entry_point if callable(entry_point) else load_env_creator(entry_point)


def check_venue(
    document: Document, registry: Registry, place: Place, matchup: schema.Matchup
) -> Venue | None:
    try:
        env_id, registration = find_env(matchup.env)
        creator = creator_of(registration)
    except Exception as error:
        document.report((*place, "env"), summarise(error))
        return None
    limit = matchup.max_episode_steps or registration.max_episode_steps
    modules = {*makers_of(registration), *env_id.split(":")[:-1]}
    modules.update(w.entry_point.partition(":")[0] for w in registration.additional_wrappers)
    registrars = registry.registrars.get(registration.id, [])
    if len(registrars) > 1:
        plugins = " and ".join(map(str, registrars))
        document.report((*place, "env"), f"'{env_id}' is registered by {plugins}. Rename one.")
        return None
    # An agent's file that merely imports a library of environments has no part in them.
    providers = {each.plugin for each in registry.all_agents()}
    modules.update(plugin.module for plugin in registrars if plugin not in providers)

    def attempt(key: str, inherited: Mapping[str, Any]) -> Built | None:
        own = getattr(matchup, key)
        if not check_keywords(document, (*place, key), env_id, creator, own):
            return None
        try:
            return build(
                registry, EnvSpec(env_id, {**inherited, **own}, limit or NO_LIMIT), modules
            )
        except (Exception, SystemExit) as error:
            # Gymnasium raises a TypeError again, with every option appended to its message.
            original = error.__cause__ if isinstance(error, TypeError) else None
            cause = summarise(original or error).removeprefix("ValueError: ").rstrip(".")
            blamed = [name for name in own if re.search(rf"\b{re.escape(name)}\b", cause)]
            at = (key, *blamed[:1]) if own else ("env",)
            document.report((*place, *at), f"cannot make {env_id}: {cause}.")
            return None

    training = scoring = attempt("env_kwargs", {})
    if training and matchup.eval_env_kwargs:
        scoring = attempt("eval_env_kwargs", matchup.env_kwargs)
    if training is None or scoring is None:
        return None
    (env, model, twin), (eval_env, eval_model, _) = training, scoring
    spaces = [(each.observation_space, each.action_space) for each in (env, eval_env)]
    if spaces[0] != spaces[1]:
        problem = f"these change the spaces from {spaces[0]} to {spaces[1]}. Keep them the same."
        document.report((*place, "eval_env_kwargs"), problem)
        return None

    imposed = limit is None
    limit = limit or (LIMIT_WITH_MODEL if model else LIMIT_WITHOUT)
    if not (model or twin or repeats_itself(EnvSpec(env_id, matchup.env_kwargs, limit))):
        fix = "Have it call super().reset(seed=seed), and draw only from self.np_random."
        problem = f"{env_id} differs between runs with one seed, so its scores cannot be repeated."
        document.warn((*place, "env"), f"{problem} {fix}")
    if matchup.score:
        check_score(document, (*place, "score"), env, matchup.score, limit)
    if eval_env is not env:
        eval_env.close()
    return Venue(
        EnvSpec(env_id, matchup.env_kwargs, limit),
        EnvSpec(env_id, {**matchup.env_kwargs, **matchup.eval_env_kwargs}, limit),
        env,
        eval_model,
        imposed,
        {
            name: vars(registration)[name]
            for name in ("entry_point", "kwargs", "additional_wrappers")
        },
        frozenset(modules),
        frozenset(plugin.module for plugin in registrars),
        inexact_twin=twin is not None and not twin.bit_exact,
    )


def build(registry: Registry, spec: EnvSpec, modules: set[str]) -> Built:
    """An environment, its model and its twin. Adds the modules behind them to `modules`."""
    env = make(spec)
    model, modeller = ask_about(registry, "zoo_model", env)
    twin, twin_maker = ask_about(registry, "zoo_twin", env)
    modules.update(type(layer).__module__ for layer in layers(env))
    modules.update(plugin.module for plugin in (modeller, twin_maker) if plugin)
    if twin is not None:
        modules.add(type(twin).__module__)
    if model is not None:
        with make(spec) as second:
            again = ask_about(registry, "zoo_model", second)[0]
        if again is None or not all(map(np.array_equal, model.tables(), again.tables())):
            raise BadInput(
                "it comes out differently each time, so an agent would train in one world and be "
                "scored in another. Give it a fixed map"
            )
    return env, model, twin
