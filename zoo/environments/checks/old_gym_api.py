"""Whether an environment and its wrappers have Gymnasium's signatures, or the old gym's."""

import copy
import inspect
from typing import Any

from zoo.environments.checks.rollouts import brief
from zoo.environments.making import Env, layers
from zoo.environments.masks import legal_sample

RESET = "`reset(self, *, seed=None, options=None)`, which returns (observation, info)"
STEP = "`step` to return (observation, reward, terminated, truncated, info)"


def signature_problem(env: Env) -> str | None:
    """Of the innermost layer that has one. Raises whatever else the environment raises."""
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
    if not fits(start, 2):
        return f"returns {brief(start)} from `reset` with no info, {old} {RESET}"
    space = copy.deepcopy(layer.action_space)
    space.seed(0)
    try:
        step: Any = layer.step(legal_sample(layer, space, start[1]))
    except ValueError as error:
        if "too many values to unpack (expected 4" not in str(error):
            raise
        return f"expects (observation, reward, done, info) from `step`, {old} {STEP}"
    if fits(step, 4):
        return f"returns (observation, reward, done, info) from `step`, {old} {STEP}"
    return None if fits(step, 5) else f"returns {brief(step)} from `step`. Gymnasium needs {STEP}"


def fits(returned: Any, length: int) -> bool:
    is_sequence = isinstance(returned, tuple | list) and len(returned) == length
    return is_sequence and isinstance(returned[-1], dict)
