"""Turns settings, written as in RL Baselines3 Zoo, into the keywords of SB3's constructors."""

import difflib
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from pydantic import ConfigDict, TypeAdapter, ValidationError

from zoo import Task, Unsuitable
from zoo_sb3.expressions import as_mapping
from zoo_sb3.lookup import imported, keywords_of, map_paths
from zoo_sb3.schedules import SCHEDULES, is_linear, linear_schedule, linear_start
from zoo_sb3.unknown_keys import hint_for

Settings = Mapping[str, Any]

SET_BY_ZOO = ("env", "seed", "verbose", "tensorboard_log", "_init_setup_model")
# Settings that this plugin reads, and that are not passed to the constructor as keywords.
READ_BY_PLUGIN = (
    *("algorithm", "preset", "policy", "deterministic", "device"),
    *("policy_kwargs", "net_arch"),
    *("n_envs", "normalize", "frame_stack"),
)
NOISE = ("noise_type", "noise_std")

MAPPINGS = ("policy_kwargs", "replay_buffer_kwargs", "rollout_buffer_kwargs")


def parsed(settings: Settings) -> dict[str, Any]:
    """The settings, with each mapping that was written as text parsed into a dict."""
    texts = (name for name in (*MAPPINGS, "normalize") if isinstance(settings.get(name), str))
    return {**settings, **{name: as_mapping(name, settings[name]) for name in texts}}


def policy_kwargs_of(settings: Settings) -> dict[str, Any]:
    """The policy's keywords, with `net_arch` among them."""
    found = as_mapping("policy_kwargs", settings.get("policy_kwargs"))
    if (net_arch := settings.get("net_arch")) is not None:
        found["net_arch"] = list(net_arch) if isinstance(net_arch, tuple) else net_arch
    return found


def require_known(algorithm: type, names: Iterable[str]) -> None:
    declared = keywords_of(algorithm)
    known = {*declared, *READ_BY_PLUGIN, *(NOISE if "action_noise" in declared else ())} - {
        *SET_BY_ZOO
    }
    problems = []
    for name in (name for name in names if name not in known):
        close = difflib.get_close_matches(name, known, n=1)
        guess = f"Did you mean '{close[0]}'?" if close else f"It takes {', '.join(sorted(known))}."
        problems.append(
            f"{algorithm.__name__} has no parameter '{name}'. {hint_for(name) or guess}"
        )
    if problems:
        raise Unsuitable(" ".join(problems).removesuffix("."))


def coerced(algorithm: type, settings: Settings) -> dict[str, Any]:
    """The settings, converted to the types that the constructor declares: 2.048e3 becomes 2048."""
    found = parsed(settings)
    for name, declared in keywords_of(algorithm).items():
        if (
            name in found
            and name not in READ_BY_PLUGIN
            and not is_text_for_object(name, found[name])
        ):
            found[name] = validated(declared, found[name])
    return found


def is_text_for_object(name: str, value: Any) -> bool:
    """Whether a value stands for an object that a matchup file cannot hold."""
    if name in SCHEDULES and is_linear(value):
        try:
            return linear_start(value) > 0
        except ValueError as error:
            raise Unsuitable(f"'{name}': {error}") from None
    if name == "action_noise":
        return isinstance(value, int | float)
    return map_paths(lambda path: None, value, name) is None  # a dotted path, or None itself


def validated(declared: inspect.Parameter, value: Any) -> Any:
    annotation = declared.annotation
    if annotation is declared.empty or isinstance(annotation, str) or value is declared.default:
        return value
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        return TypeAdapter(annotation, config=config).validate_python(value)
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input ").partition(",")[0]
        raise Unsuitable(f"'{declared.name}' {rule}, not {value!r}. Correct it") from None


def constructor_keywords(algorithm: type, task: Task, settings: Settings) -> dict[str, Any]:
    declared = keywords_of(algorithm)
    keywords = {
        name: value
        for name, value in coerced(algorithm, settings).items()
        if name not in READ_BY_PLUGIN
    }
    if policy_kwargs := policy_kwargs_of(settings):
        keywords["policy_kwargs"] = policy_kwargs
    keywords = dict(map_paths(imported, keywords))
    if "learning_rate_decay" not in declared and (decay := keywords.pop("learning_rate_decay", 0)):
        keywords["learning_rate"] = linear_schedule(keywords["learning_rate"], decay)
    for name in (name for name in SCHEDULES if is_linear(keywords.get(name))):
        keywords[name] = linear_schedule(linear_start(keywords[name]))
    noise = {name: keywords.pop(name) for name in NOISE if name in keywords.keys() - declared}
    if noise or isinstance(keywords.get("action_noise"), int | float):
        keywords["action_noise"] = action_noise(task.action_space, keywords, **noise)
    size = keywords.get("buffer_size", getattr(declared.get("buffer_size"), "default", None))
    if isinstance(size, int):
        keywords["buffer_size"] = buffer_size(task, size, settings["n_envs"])
    return keywords


def buffer_size(task: Task, asked_for: int, n_envs: int) -> int:
    """The buffer size to allocate. A buffer that never fills behaves like any larger buffer."""
    return min(asked_for, task.steps + n_envs)


def action_noise(
    actions: Space[Any], keywords: Settings, noise_type: Any = None, noise_std: Any = None
) -> Any:
    from stable_baselines3.common import noise

    kinds = {
        "normal": noise.NormalActionNoise,
        "ornstein-uhlenbeck": noise.OrnsteinUhlenbeckActionNoise,
    }
    if keywords.get("action_noise") is not None:
        if (noise_type, noise_std) != (None, None):
            raise Unsuitable("'action_noise' repeats 'noise_type' and 'noise_std'. Remove it")
        noise_type, noise_std = "normal", keywords["action_noise"]
    if (noise_type, noise_std) == (None, None):
        return None
    if (kind := str(noise_type).strip()) not in kinds:
        raise Unsuitable(f"'noise_type' should be {' or '.join(kinds)}, not {noise_type!r}")
    if not (isinstance(noise_std, int | float) and 0 <= noise_std < np.inf):
        raise Unsuitable(f"'noise_std' should be a number from 0 up, not {noise_std!r}")
    if not isinstance(actions, spaces.Box):
        raise Unsuitable("action noise needs continuous actions")
    return kinds[kind](np.zeros(actions.shape), np.full(actions.shape, float(noise_std)))


def normalize_keywords(settings: Settings) -> dict[str, Any] | None:
    """VecNormalize's keywords, or None for no VecNormalize. It discounts as the algorithm does."""
    if (normalize := settings["normalize"]) is False:
        return None
    discount = {"gamma": float(settings["gamma"])} if "gamma" in settings else {}
    own = {} if normalize is True else as_mapping("normalize", normalize)
    return discount | dict(map_paths(imported, own))
