"""Which spaces SB3 takes as they are, and which of its policies suits them."""

from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
from gymnasium import Space, spaces

from zoo_sb3.keywords import Settings, policy_kwargs_of
from zoo_sb3.lookup import is_path

MIN_SIDE = 36  # of an image that SB3's CNN can take


def is_image(space: Space[Any]) -> TypeGuard[spaces.Box]:
    """SB3's `is_image_space`, which cannot be imported without PyTorch."""
    if not (isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8):
        return False
    return bool((space.low == 0).all() and (space.high == 255).all())


def channels_first(image: spaces.Box) -> tuple[int, ...]:
    """An image's shape as SB3's networks get it."""
    shape = image.shape
    return shape if np.argmin(shape) == 0 else (shape[2], shape[0], shape[1])


def fits_cnn(space: Space[Any]) -> TypeGuard[spaces.Box]:
    return is_image(space) and min(channels_first(space)[1:]) >= MIN_SIDE


def parts_of(space: Space[Any]) -> list[Space[Any]]:
    return list(space.values()) if isinstance(space, spaces.Dict) else [space]


def policy_kind(space: Space[Any]) -> str:
    """The prefix of the policy name that suits these observations: Mlp, Cnn or MultiInput."""
    return "MultiInput" if isinstance(space, spaces.Dict) else "Cnn" if fits_cnn(space) else "Mlp"


def has_own_extractor(settings: Settings) -> bool:
    """Whether the user's own code reads the observations."""
    own_policy = is_path(settings.get("policy") or "")
    return own_policy or "features_extractor_class" in policy_kwargs_of(settings)


def is_simple(space: Space[Any]) -> bool:
    """Whether this is a space without parts that SB3 encodes correctly."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return len(space.shape or ()) <= 1 and not np.any(space.start)
    return isinstance(space, spaces.Box | spaces.MultiBinary) and space.shape != ()


def takes_observations(space: Space[Any], settings: Settings, aliases: Iterable[str]) -> bool:
    """Whether SB3 can take these observations unconverted. `aliases` names its policies."""
    if isinstance(space, spaces.Dict):
        return takes_dict(space, settings, aliases)
    if looks_like_image(space) and not is_image(space):
        # SB3's CNN would refuse it. The host makes an image of it, unless no CNN is wanted.
        wants_cnn = (settings.get("policy") or "Cnn").startswith("Cnn")
        unscaled = policy_kwargs_of(settings).get("normalize_images") is False
        return has_own_extractor(settings) or not wants_cnn or (unscaled and len(space.shape) == 3)
    return is_simple(space)


def looks_like_image(space: Space[Any]) -> TypeGuard[spaces.Box]:
    """Whether a space is uint8 with two long sides, like a grey frame or a stack of frames."""
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return is_bytes and sum(side >= MIN_SIDE for side in space.shape or ()) >= 2


def takes_dict(space: spaces.Dict, settings: Settings, aliases: Iterable[str]) -> bool:
    parts = parts_of(space)
    images = [part for part in parts if is_image(part)]
    policies = [settings["policy"]] if settings.get("policy") else aliases
    has_policy = any(name.startswith("MultiInput") or is_path(name) for name in policies)
    has_buffer = "buffer_size" not in settings or settings.get("n_steps", 1) == 1
    has_buffer = has_buffer or bool(settings.get("replay_buffer_class"))
    one_layout = len({np.argmin(image.shape) == 0 for image in images}) <= 1
    if not (has_policy and has_buffer and one_layout and all(map(is_simple, parts))):
        return False
    return has_own_extractor(settings) or (all(map(fits_cnn, images)) and can_name_modules(space))


def can_name_modules(keys: Iterable[Any]) -> bool:
    """Whether SB3 can name a module after each key. PyTorch reserves names such as 'type'."""
    from torch import nn

    try:
        nn.ModuleDict({key: nn.Identity() for key in keys})
    except (KeyError, TypeError):
        return False
    return True


def is_usable_for_actions(space: Space[Any]) -> bool:
    """Whether SB3 can act in this space, with an algorithm that supports its type."""
    return is_simple(space) and (isinstance(space, spaces.Box) or len(space.shape or ()) <= 1)


def model_action_space(space: Space[Any]) -> Space[Any]:
    """SB3 treats every Box as continuous, and its buffers would truncate a Box of integers."""
    if isinstance(space, spaces.Box) and not np.issubdtype(space.dtype, np.floating):
        return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))
    return space


def env_action(space: Space[Any], action: Any) -> Any:
    """Convert one of SB3's actions to the type that the environment's space declares."""
    if isinstance(space, spaces.Discrete):
        return int(action)
    is_continuous = space.dtype is not None and space.dtype.kind == "f"
    return action if is_continuous else np.rint(action).astype(space.dtype)
