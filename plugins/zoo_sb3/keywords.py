"""Turns what a matchup file can write into an algorithm's class and its constructor's keywords."""

import difflib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from zoo import Task, Unsuitable
from zoo.parts.frames import sees_images

LIBRARIES = ("stable_baselines3", "sb3_contrib")  # where a bare name is looked for
HOSTS = ("env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")
NAMING_CODE = ("_class", "_fn")  # the endings of keywords whose text is a dotted path


def imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        raise Unsuitable(f"cannot import '{path}': {error}. Write module.Class") from None


def find_algorithm(name: str) -> Any:
    from stable_baselines3.common.base_class import BaseAlgorithm

    found = imported(name) if is_path(name) else from_libraries(name)
    if not (isinstance(found, type) and issubclass(found, BaseAlgorithm)):
        raise Unsuitable(f"'{name}' is not an algorithm. Name a subclass of SB3's BaseAlgorithm")
    return found


def is_path(name: str) -> bool:
    return "." in name or ":" in name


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


def default_policy(algorithm: Any, task: Task) -> str:
    kind = "Cnn" if sees_images(task) else "Mlp"
    for alias in algorithm.policy_aliases:
        if alias.startswith(kind):
            return str(alias)
    raise Unsuitable(f"{algorithm.__name__} has no {kind}Policy. Set 'policy'")


def find_policy(algorithm: Any, name: str) -> Any:
    if is_path(name):
        return imported(name)
    if name not in algorithm.policy_aliases:
        choices = ", ".join(algorithm.policy_aliases)
        raise Unsuitable(f"there is no policy '{name}'. Write module.Class, or one of {choices}")
    return algorithm.policy_aliases[name]


def declared_by(algorithm: type) -> dict[str, inspect.Parameter]:
    """The constructor's keywords. One with `**kwargs` also takes its parent's."""
    found: dict[str, inspect.Parameter] = {}
    for constructor in filter(None, (vars(base).get("__init__") for base in algorithm.__mro__)):
        _, *declared = inspect.signature(constructor).parameters.values()
        named = (p for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        found = {each.name: each for each in named} | found
        if not any(each.kind is each.VAR_KEYWORD for each in declared):
            break
    return found


def keywords_for(algorithm: type, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """Raises Unsuitable for a keyword that the constructor lacks, or a value of the wrong type."""
    declared, keywords = declared_by(algorithm), with_code(given)
    if (net_arch := keywords.pop("net_arch", None)) is not None:
        keywords["policy_kwargs"] = {**(keywords.get("policy_kwargs") or {}), "net_arch": net_arch}
    if isinstance(sigma := keywords.get("action_noise"), int | float):
        from stable_baselines3.common.noise import NormalActionNoise

        zeros = np.zeros(task.action_space.shape or ())
        keywords["action_noise"] = NormalActionNoise(zeros, zeros + sigma)
    for name, value in keywords.items():
        if name in HOSTS:
            raise Unsuitable(f"'{name}' is set by zoo. Remove it")
        if name not in declared:
            known = sorted({*declared, "net_arch"} - {*HOSTS})
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else f"It takes {', '.join(known)}"
            raise Unsuitable(f"{algorithm.__name__} has no parameter '{name}'. {hint}")
        keywords[name] = typed(declared[name], value)
    size = keywords.get("buffer_size", getattr(declared.get("buffer_size"), "default", None))
    if isinstance(size, int):
        keywords["buffer_size"] = min(size, task.steps + 1)
    return keywords


def typed(declared: inspect.Parameter, value: Any) -> Any:
    annotation = declared.annotation
    if annotation is declared.empty or isinstance(annotation, str) or value is declared.default:
        return value
    settings = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        return TypeAdapter(annotation, config=settings).validate_python(value)
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input ").partition(",")[0]
        raise Unsuitable(f"'{declared.name}' {rule}, not {value!r}. Correct it") from None


def names_code(key: object, value: object) -> bool:
    return isinstance(value, str) and str(key).endswith(NAMING_CODE)


def with_code(given: Mapping[str, Any]) -> dict[str, Any]:
    """A copy, which an algorithm is free to change, with what the dotted paths name."""
    found = {key: imported(v) if names_code(key, v) else v for key, v in given.items()}
    return {key: with_code(v) if isinstance(v, Mapping) else v for key, v in found.items()}


def paths_in(given: Mapping[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from paths_in(value)
        elif names_code(key, value):
            yield value
