"""Finds the algorithms, policies and other classes that a matchup file names."""

import importlib.util
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from zoo import Unsuitable
from zoo_sb3.expressions import DottedPath

LIBRARIES = ("stable_baselines3", "sb3_contrib")  # where an algorithm's bare name is looked for
PATH_SUFFIXES = ("_class", "_fn")  # the endings of keywords whose text is a dotted path
# The short names in RL Baselines3 Zoo's files.
ALGORITHM_ALIASES = {"ppo_lstm": "RecurrentPPO"}
PATH_ALIASES = {
    "nn": "torch.nn",
    "th": "torch",
    "np": "numpy",
    "HerReplayBuffer": "stable_baselines3.HerReplayBuffer",
    "RMSpropTFLike": "stable_baselines3.common.sb2_compat.rmsprop_tf_like.RMSpropTFLike",
}


def is_path(name: str) -> bool:
    return "." in name or ":" in name


def imported(path: str) -> Any:
    """Import the object at a dotted path, which may start with one of PATH_ALIASES."""
    head = path.partition(".")[0]
    is_alias = head in PATH_ALIASES and not importlib.util.find_spec(head)
    try:
        return pkgutil.resolve_name(path.replace(head, PATH_ALIASES[head], 1) if is_alias else path)
    except (Exception, SystemExit) as error:
        raise Unsuitable(f"cannot import '{path}': {error}. Write module.Class") from None


def find_algorithm(name: str) -> Any:
    from stable_baselines3.common.base_class import BaseAlgorithm

    found = imported(name) if is_path(name) else from_libraries(ALGORITHM_ALIASES.get(name, name))
    if not (isinstance(found, type) and issubclass(found, BaseAlgorithm)):
        raise Unsuitable(f"'{name}' is not an algorithm. Name a subclass of SB3's BaseAlgorithm")
    return found


def from_libraries(name: str) -> Any:
    known: list[str] = []
    for library in LIBRARIES:
        try:
            module = pkgutil.resolve_name(library)
        except ImportError:
            known.append(f"or, once it is installed, one of {library}'s")
            continue
        for each in (each for each in module.__all__ if hasattr(getattr(module, each), "learn")):
            if each.casefold() == name.casefold():
                return getattr(module, each)
            known.append(each)
    raise Unsuitable(f"there is no algorithm '{name}'. Write module.Class, {', '.join(known)}")


def find_policy(algorithm: Any, name: str) -> Any:
    if is_path(name):
        return imported(name)
    if name not in algorithm.policy_aliases:
        choices = ", ".join(algorithm.policy_aliases)
        raise Unsuitable(f"there is no policy '{name}'. Write module.Class, or one of {choices}")
    return algorithm.policy_aliases[name]


def keywords_of(algorithm: type) -> dict[str, inspect.Parameter]:
    """The constructor's keywords, including its parent's if it takes `**kwargs`."""
    found: dict[str, inspect.Parameter] = {}
    for constructor in filter(None, (vars(base).get("__init__") for base in algorithm.__mro__)):
        _, *declared = inspect.signature(constructor).parameters.values()
        named = (p for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        found = {each.name: each for each in named} | found
        if not any(each.kind is each.VAR_KEYWORD for each in declared):
            break
    return found


def is_maskable(algorithm: Any) -> bool:
    return "use_masking" in inspect.signature(algorithm.learn).parameters


def ancestors(cls: type) -> Iterator[str]:
    """The names of SB3's and sb3-contrib's classes that `cls` is or extends, nearest first."""
    return (base.__name__ for base in cls.__mro__ if base.__module__.startswith(LIBRARIES))


def map_paths(function: Callable[[str], Any], value: Any, key: str = "") -> Any:
    """A copy of nested settings, with `function` applied to each dotted path in them."""
    if isinstance(value, Mapping):
        return {name: map_paths(function, item, str(name)) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_paths(function, item) for item in value)
    names_code = isinstance(value, str) and key.endswith(PATH_SUFFIXES)
    return function(value) if names_code or isinstance(value, DottedPath) else value
