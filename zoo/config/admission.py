"""Whether an agent can play a matchup and, if so, the description and key of its runs."""

import pkgutil
import sys
from dataclasses import replace

from gymnasium import spaces

from zoo.agent import Agent, Planner, Predictor, SelfTrainingAgent, honours_masks
from zoo.config import prediction
from zoo.config.datasets import check_columns
from zoo.config.entries import Entry
from zoo.config.environments import Env, layers, mask_of, meet
from zoo.config.keys import ENGINE, plain, run_key
from zoo.config.manifest import Contestant
from zoo.config.spec import RunSpec
from zoo.config.venue import Venue
from zoo.errors import Unsuitable
from zoo.local import modules_in
from zoo.parameters import resolve
from zoo.sources import Sources

MAX_PLAN = 500_000_000  # a planner's actions: the episode limit times the states


def admit(
    entry: Entry, venue: Venue, env: Env, template: RunSpec, sources: Sources, engine: str
) -> tuple[Contestant, RunSpec]:
    """`env` is the venue's, in the entry's wrappers. Raises if the pair cannot work."""
    assert entry.agent is not None
    cls, wrappers = entry.agent.cls, tuple(wrapper for wrapper, _ in entry.wrappers)
    spec = replace(template, agent=entry.agent.name, given=entry.given, wrappers=wrappers)
    if spec.env.masked:
        if not isinstance(env.action_space, spaces.Discrete):
            raise Unsuitable("masks need Discrete actions. Remove 'action_masks'")
        mask_of(env, env.reset(seed=0)[1])
    unmasked = spec.env.masked and not honours_masks(cls)
    if unmasked:
        spec = replace(
            spec, env=replace(spec.env, masked=False), eval_env=replace(spec.eval_env, masked=False)
        )
    check_role(cls, venue, env, spec)
    if spec.dataset and any(place[2:3] != ("wrappers",) for _, place in entry.wrappers):
        raise Unsuitable("a file's steps do not pass through wrappers. Remove the agent's own")
    params = resolve(cls, meet(cls, env, spec, venue.eval_model)[0], entry.given)

    modules = {ENGINE, *venue.modules, *(base.__module__ for base in cls.__mro__)}
    paths = [wrapper.path for wrapper in wrappers]
    if spec.prediction:
        paths += prediction.function_paths(spec.prediction)
    modules.update(module for path in paths for module in modules_behind(path))
    modules.update(cls.modules(params))
    if sources.local.owns(entry.agent.plugin.module):
        modules.add(entry.agent.plugin.module)
    code = sources.fingerprint(modules)
    local_env = any(map(sources.local.owns, venue.modules))
    spec = replace(spec, uses_torch="torch" in code, local_env=local_env)
    on_twin = not (wrappers or spec.score or spec.env.masked or issubclass(cls, SelfTrainingAgent))
    facts = {**venue.registration, "engine": engine if venue.inexact_twin and on_twin else None}
    contestant = Contestant(
        label=entry.label,
        agent=spec.agent,
        params=plain(params),
        versions={name: version for name, version in code.items() if " " not in name},
        reference=issubclass(cls, Planner),
        key=run_key(spec, params, facts, code),
        unmasked=unmasked,
    )
    return contestant, spec


def modules_behind(path: str) -> set[str]:
    """The module that a dotted path names, and those that define what it finds there."""
    parts = path.replace(":", ".").split(".")
    prefixes = (".".join(parts[:n]) for n in range(len(parts) - 1, 0, -1))
    named = next(prefix for prefix in prefixes if prefix in sys.modules)
    return {named, *modules_in(pkgutil.resolve_name(path))}


def check_role(cls: type[Agent], venue: Venue, env: Env, spec: RunSpec) -> None:
    if issubclass(cls, Predictor) and not spec.prediction:
        raise Unsuitable("it estimates a given policy's values, so the matchup needs 'predict'")
    if spec.prediction and not issubclass(cls, Predictor):
        raise Unsuitable("it learns a policy, and this matchup has 'predict'")
    if spec.prediction and spec.wrappers:
        raise Unsuitable("exact values come from the model, which knows nothing of 'wrappers'")
    if issubclass(cls, Planner):
        if venue.eval_model is None:
            raise Unsuitable("it plans on a finite model, and no plugin has one for this matchup")
        if spec.wrappers or spec.score:
            raise Unsuitable("it plans on the model, which knows nothing of 'wrappers' or 'score'")
        if venue.eval_model.n_states * spec.env.max_episode_steps > MAX_PLAN:
            raise Unsuitable(f"states × max_episode_steps is over {MAX_PLAN:,}, too large a plan")
    elif venue.recording is not None:
        if not cls.learns_offline:
            raise Unsuitable("it learns only from its own actions, and this matchup has 'dataset'")
        if any(hasattr(layer, "update_running_mean") for layer in layers(env)):
            raise Unsuitable("a wrapper that learns would see no steps, as they come from a file")
        check_columns(venue.recording, env)
