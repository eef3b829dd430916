"""Makes Gymnasium environments and wrappers from their specs, and looks through the wrappers."""

import contextlib
import copy
import pkgutil
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, RenderCollection, TimeLimit

from zoo.environments.registrations import find_env
from zoo.records.spec import EnvSpec, WrapperSpec
from zoo.registry.plugins import Plugin, Registry
from zoo.seeding.global_generators import isolated_globals

Env = gymnasium.Env[Any, Any]
Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]
Step = tuple[Any, Any, bool, bool, dict[str, Any]]

# Wrappers that gymnasium.make adds, and that do not change any episode.
HARMLESS = (OrderEnforcing, PassiveEnvChecker, RenderCollection)


def make(spec: EnvSpec) -> Env:
    if spec.id not in gymnasium.registry:
        find_env(spec.id)  # imports the code that registers it
    kwargs = copy.deepcopy(dict(spec.kwargs))
    return gymnasium.make(spec.id, spec.max_episode_steps, disable_env_checker=True, **kwargs)


@contextlib.contextmanager
def constructing(seed: int) -> Iterator[None]:
    """Seed all that a constructor may draw from: the global generators and `np_random`."""
    gymnasium.Env._np_random = np.random.default_rng(seed)
    try:
        with isolated_globals(seed):
            yield
    finally:
        gymnasium.Env._np_random = None


def wrap(env: Env, wrappers: Iterable[WrapperSpec]) -> Env:
    for wrapper in wrappers:
        env = pkgutil.resolve_name(wrapper.path)(env, **copy.deepcopy(dict(wrapper.kwargs)))
    return env


def layers(env: Env) -> Iterator[Env]:
    """Yield an environment's wrappers from the outside in, and then the environment itself."""
    yield env
    while isinstance(env, gymnasium.Wrapper):
        env = env.env
        yield env


def beneath_limit(env: Env) -> Env | None:
    """The unwrapped environment if a time limit is its only real wrapper, otherwise None."""
    *wrappers, bare = (layer for layer in layers(env) if type(layer) not in HARMLESS)
    return bare if [type(each) for each in wrappers] == [TimeLimit] else None


def ask_about(registry: Registry, hook: str, env: Env) -> tuple[Any, Plugin | None]:
    """Ask the plugins for a model or a twin of `env`. Return it and the plugin that gave it.

    Both are None if a wrapper other than the host's time limit may change the episodes.
    """
    outermost, *inner = (layer for layer in layers(env) if type(layer) not in HARMLESS)
    # A time limit further in is the environment's own, which the host cannot see.
    limited = len(inner) == 1 and type(env) in (TimeLimit, RenderCollection)
    if inner and not (limited and type(outermost) is TimeLimit):
        return None, None
    return registry.ask(hook, env.unwrapped)
