"""Reads an environment's action mask, which says which actions are legal at present.

A Discrete action has one part, and a MultiDiscrete or MultiBinary action has several. A mask has
one flag for each value of each part, part after part, as sb3-contrib expects.
"""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.making import Env
from zoo.environments.space_conversion import Space, digit_ranges, to_digits
from zoo.interface.errors import BadInput
from zoo.parts.masks import draw_allowed, split_mask

Mask = NDArray[np.bool_]

MASKABLE = spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


def has_mask(env: Env, info: Mapping[str, Any]) -> bool:
    return "action_mask" in info or env.has_wrapper_attr("action_masks")


def mask_of(env: Env, info: Mapping[str, Any]) -> Mask:
    """The current mask. If it allows no action, as at some episodes' ends, all are allowed."""
    space, fix = env.action_space, "Remove 'action_masks'"
    if not isinstance(space, MASKABLE):
        raise BadInput(f"masks need Discrete, MultiDiscrete or MultiBinary actions. {fix}")
    if not has_mask(env, info):
        raise BadInput(f"the environment has neither info['action_mask'] nor action_masks(). {fix}")
    given = info["action_mask"] if "action_mask" in info else env.get_wrapper_attr("action_masks")()
    if isinstance(space, spaces.Discrete):
        mask = np.array(given, np.bool_)
        if mask.shape != (n := int(space.n),):
            raise BadInput(f"an action mask has the shape {mask.shape}, and there are {n} actions")
        return mask if mask.any() else ~mask
    mask = np.concatenate([np.ravel(part) for part in given]).astype(np.bool_)
    if len(mask) != (n := sum(map(len, digit_ranges(space) or ()))):
        raise BadInput(f"an action mask has {len(mask)} entries, and {space} needs {n}")
    return np.concatenate([part if part.any() else ~part for part in split_mask(space, mask)])


def by_index(space: Space, mask: Mask) -> Mask:
    """Convert a mask to the index form, in which each combination of the parts is one action."""
    if isinstance(space, spaces.Discrete):
        return mask
    return np.ravel(functools.reduce(np.logical_and.outer, split_mask(space, mask)))


def allows(space: Space, mask: Mask, action: Any) -> bool:
    if isinstance(space, spaces.Discrete):
        return bool(mask[action - space.start])
    parts = split_mask(space, mask), digit_ranges(space) or (), to_digits(space, action)
    return all(part[values.index(value)] for part, values, value in zip(*parts, strict=True))


def legal_sample(env: Env, space: Space, info: Mapping[str, Any]) -> Any:
    """Draw a random legal action, since some environments raise on an illegal action.

    `space` is a copy of the environment's action space, whose generator is used.
    """
    try:
        mask = mask_of(env, info)
    except (BadInput, TypeError, ValueError):  # there is no mask that zoo can read
        return space.sample()
    return draw_allowed(space, mask, space.np_random)
