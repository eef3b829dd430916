"""Building Gymnasium environments from their descriptions."""

import contextlib
import copy
import io
import pickle
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.typing import NDArray

from zoo.agent import Agent, Form, Planner, Task
from zoo.config.spec import EnvSpec, RunSpec, WrapperSpec
from zoo.errors import BadInput
from zoo.model import Model
from zoo.parameters import validated
from zoo.registry import Plugin, Registry
from zoo.spaces import Adapter, adapt_actions, adapt_observations, native_form

Env = gymnasium.Env[Any, Any]

HARMLESS = (OrderEnforcing, PassiveEnvChecker)


def make(spec: EnvSpec) -> Env:
    kwargs = copy.deepcopy(dict(spec.kwargs))
    return gymnasium.make(spec.id, spec.max_episode_steps, disable_env_checker=True, **kwargs)


@contextlib.contextmanager
def constructing(seed: int) -> Iterator[None]:
    """Seeds `np_random` for a constructor that draws from it, as nothing else can so early."""
    gymnasium.Env._np_random = np.random.default_rng(seed)
    try:
        yield
    finally:
        gymnasium.Env._np_random = None


def wrap(env: Env, wrappers: Iterable[WrapperSpec]) -> Env:
    for wrapper in wrappers:
        env = pkgutil.resolve_name(wrapper.path)(env, **copy.deepcopy(dict(wrapper.kwargs)))
    return env


def layers(env: Env) -> Iterator[Env]:
    """An environment's wrappers from the outside in, and then the environment itself."""
    yield env
    while isinstance(env, gymnasium.Wrapper):
        env = env.env
        yield env


def beneath_limit(env: Env) -> Env | None:
    """What `make` put under the time limit, or None if something lies over that."""
    if type(env) is not TimeLimit:
        return None
    return next(layer for layer in layers(env.env) if type(layer) not in HARMLESS)


def frozen_copy(wrapped: Env, base: Env, other: Env) -> Env:
    """The wrappers that lie over `base`, with what they have learned, laid over `other`.

    A pickle, unlike a deep copy, also copies the state that a wrapper holds in a closure.
    """
    swaps = {id(old): new for old, new in zip(layers(base), layers(other), strict=True)}

    class Writer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            return id(value) if id(value) in swaps else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Env:
            return swaps[key]

    buffer = io.BytesIO()
    Writer(buffer).dump(wrapped)
    copied: Env = Reader(io.BytesIO(buffer.getvalue())).load()
    for layer in layers(copied):
        if hasattr(layer, "update_running_mean"):  # Gymnasium's switch for a wrapper that learns
            layer.update_running_mean = False
    return copied


def has_mask(env: Env, info: Mapping[str, Any]) -> bool:
    return "action_mask" in info or env.has_wrapper_attr("action_masks")


def legal_sample(env: Env, info: Mapping[str, Any]) -> Any:
    """A random action for a trial. Some environments raise on one that their mask forbids."""
    if isinstance(env.action_space, gymnasium.spaces.Discrete) and has_mask(env, info):
        return env.action_space.sample(mask_of(env, info).astype(np.int8))
    return env.action_space.sample()


def mask_of(env: Env, info: Mapping[str, Any]) -> NDArray[np.bool_]:
    """The legal actions now. Where there is none, as at some episodes' ends, all are."""
    if not has_mask(env, info):
        fix = "Remove 'action_masks'"
        raise BadInput(f"the environment has neither info['action_mask'] nor action_masks(). {fix}")
    given = info["action_mask"] if "action_mask" in info else env.get_wrapper_attr("action_masks")()
    mask = np.array(given, np.bool_)
    if mask.shape != (n := gymnasium.spaces.flatdim(env.action_space),):
        raise BadInput(f"an action mask has the shape {mask.shape}, and there are {n} actions")
    return mask if mask.any() else ~mask


def ask_about(registry: Registry, hook: str, env: Env) -> tuple[Any, Plugin | None]:
    """A plugin's model or twin of `env`, unless something lies between it and the class's code."""
    *wrappers, bare = layers(env)
    kinds = [type(wrapper) for wrapper in wrappers if type(wrapper) not in HARMLESS]
    if kinds not in ([], [TimeLimit]) or bare.render_mode or {"step", "reset"} & set(vars(bare)):
        return None, None
    if kinds and type(env) is not TimeLimit:
        return None, None  # the environment has a limit of its own, which the host cannot see
    return registry.ask(hook, bare)


def meet(
    cls: type[Agent], env: Env, spec: RunSpec, model: Model | None
) -> tuple[Task, Adapter, Adapter]:
    """The task that `env` is to an agent, and the adapters of its observations and actions."""
    seen = env.observation_space
    if model and issubclass(cls, Planner):
        seen = gymnasium.spaces.Discrete(model.n_states)
    given, taken = validated(cls, spec.given), env.action_space
    raw = native_form(seen) is Form.RAW and cls.accepts_observations(seen, given)
    observations = adapt_observations(seen, [Form.RAW] if raw else cls.observation_forms_for(given))
    raw = native_form(taken) is Form.RAW and cls.accepts_actions(taken, given)
    actions = adapt_actions(taken, [Form.RAW] if raw else cls.action_forms)
    limit, budget = spec.env.max_episode_steps, spec.budget
    episodes = budget.amount if budget.unit == "episodes" else None
    steps = budget.amount * (limit if episodes else 1)
    task = Task(
        observations.space,
        actions.space,
        steps,
        episodes,
        limit,
        recorded=spec.dataset.rows if spec.dataset else None,
        masked=spec.env.masked,
        discount=spec.prediction.gamma if spec.prediction else 1.0,
        offers_masks=env.has_wrapper_attr("action_masks"),
    )
    return task, observations, actions
