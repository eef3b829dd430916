"""Checks a twin or a model against the real environment before it is used.

A plugin vouches for the class and its options. The audit catches what it cannot know, such as a
patched class, a new Gymnasium, or a platform whose cosine rounds differently.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.agent import Form
from zoo.config.environments import Env, has_mask, mask_of
from zoo.engine.twins import TableTwin
from zoo.model import Model, Twin
from zoo.spaces import Adapter, adapt_actions, parts_of

TWIN_FORMS = (Form.INDEX, Form.VECTOR)
STEPS = 300
STEPS_IF_INEXACT = 20  # after which chaos may have made much of a rounding error


def model_holds(env: Env, model: Model, masked: bool) -> bool:
    space, actions = env.observation_space, adapt_actions(env.action_space, TWIN_FORMS)

    def flat(observation: Any) -> Any:
        return observation if parts_of(space) is None else spaces.flatten(space, observation)

    def compare(observation: Any, info: Any, state: int) -> tuple[Any, Any]:
        real, shown = flat(observation), flat(model.observations[state])
        if masked and has_mask(env, info):
            return np.append(real, mask_of(env, info)), np.append(shown, model.allowed[state])
        return real, shown

    def shows(observation: Any, state: int) -> bool:
        shown = model.observations[state]
        if type(observation) is type(shown) is tuple and not any(map(np.ndim, observation)):
            return bool(observation == shown)  # far quicker than flattening every candidate
        return np.array_equal(flat(observation), flat(shown))

    if actions.space != spaces.Discrete(model.n_actions):
        return False
    if not model.steps_alike:
        return is_possible(env, actions, model, shows, masked)
    return agrees(env, actions, TableTwin(model, np.arange(model.n_states)), compare, masked)


def random_action(env: Env, actions: Adapter, info: Any, masked: bool) -> Any:
    if actions.form is not Form.INDEX:
        return actions.space.sample()
    return int(actions.space.sample(mask_of(env, info).astype(np.int8) if masked else None))


def agrees(
    env: Env,
    actions: Adapter,
    twin: Twin,
    compare: Callable[[Any, Any, Any], tuple[Any, Any]],
    masked: bool = False,
) -> bool:
    """`compare` takes the real observation and info and the twin's, and gives a pair to match."""

    def same(first: Any, second: Any) -> bool:
        if twin.bit_exact:
            return np.array_equal(first, second)
        return np.allclose(first, second, rtol=1e-4, atol=1e-4)

    twin.rng = np.random.default_rng(1)
    actions.space.seed(0)
    (observation, info), seen, over = env.reset(seed=1), twin.reset(), False
    outcomes: tuple[Any, Any] = ((), ())
    for _ in range(STEPS if twin.bit_exact else STEPS_IF_INEXACT):
        if not (same(*compare(observation, info, seen)) and same(*outcomes)):
            warnings.warn(f"{env} differs from its twin, which is not used", stacklevel=1)
            return False
        if over:
            (observation, info), seen, over = env.reset(), twin.reset(), False
            continue
        action = random_action(env, actions, info, masked)
        observation, reward, terminated, truncated, info = env.step(actions.convert(action))
        seen, *outcome = twin.step(action)
        outcomes, over = ((float(reward), terminated), outcome), terminated or truncated
    return True


def is_possible(
    env: Env, actions: Adapter, model: Model, shows: Callable[[Any, int], bool], masked: bool
) -> bool:
    """Whether some path through a model explains each of the environment's random steps.

    `shows(observation, state)` says whether the model gives that state that observation.
    """
    actions.space.seed(0)
    over = True
    states: list[int] = []
    for t in range(STEPS):
        if over:
            (observation, info), over = env.reset(seed=None if t else 1), False
            candidates = np.flatnonzero(model.start)
        else:
            action = random_action(env, actions, info, masked)
            observation, reward, terminated, truncated, info = env.step(actions.convert(action))
            at, over = (states, action), terminated or truncated
            fits = np.isclose(model.reward[at], float(reward)) & (
                model.terminated[at] == terminated
            )
            candidates = np.unique(model.next_state[at][fits & (model.probability[at] > 0)])
        # A model may merge its terminal states, whose observations no agent acts on.
        states = [s for s in candidates.tolist() if over or shows(observation, s)]
        if not states:
            warnings.warn(f"{env} differs from its model, which is not used", stacklevel=1)
            return False
    return True
