"""Detects an environment or a wrapper that follows the old gym API, and not Gymnasium's."""

import copy
import inspect
from typing import Any

from zoo.environments.checks.step_events import brief
from zoo.environments.making import Env, layers
from zoo.environments.masks import legal_sample

RESET = "`reset(self, *, seed=None, options=None)`, which returns (observation, info)"
STEP = "`step` to return (observation, reward, terminated, truncated, info)"


def signature_problem(env: Env) -> str | None:
    """Describe what is wrong with `reset` or `step` in the innermost faulty layer, if any.

    This calls both methods, so any other error of the environment is raised.
    """
    stack = [layer for layer in layers(env) if not is_ours_or_gymnasiums(layer)]
    for layer in reversed(stack):
        if problem := layer_problem(layer):
            return f"{type(layer).__name__} {problem}"
    return None


def is_ours_or_gymnasiums(layer: Env) -> bool:
    return type(layer).__module__.startswith(("gymnasium.", "zoo."))


def layer_problem(layer: Env) -> str | None:
    old = "as in the old gym package. Gymnasium needs"
    try:
        inspect.signature(layer.reset).bind(seed=0)
    except TypeError:
        return f"has a `reset` without `seed`, {old} {RESET}"
    start: Any = layer.reset(seed=0)
    if not ends_with_info(start, 2):
        return f"returns {brief(start)} from `reset` with no info, {old} {RESET}"
    space = copy.deepcopy(layer.action_space)
    space.seed(0)
    try:
        step: Any = layer.step(legal_sample(layer, space, start[1]))
    except ValueError as error:
        if "too many values to unpack (expected 4" not in str(error):
            raise
        return f"expects (observation, reward, done, info) from `step`, {old} {STEP}"
    if ends_with_info(step, 4):
        return f"returns (observation, reward, done, info) from `step`, {old} {STEP}"
    if not ends_with_info(step, 5):
        return f"returns {brief(step)} from `step`. Gymnasium needs {STEP}"
    return None


def ends_with_info(returned: Any, length: int) -> bool:
    """Whether `reset` or `step` returned `length` values, of which the last is a dict."""
    is_sequence = isinstance(returned, tuple | list) and len(returned) == length
    return is_sequence and isinstance(returned[-1], dict)
