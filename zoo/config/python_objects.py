"""Packs the Python objects in a caller's mapping, and the caller's environments, for workers."""

import io
import pickle
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from zoo.config.document import Document, KeyPath
from zoo.importing.local_code import LocalCode
from zoo.importing.serialisation import pack
from zoo.interface.errors import summarise
from zoo.registry.plugins import Registry

SCALARS = str | int | float | None


class ObjectPacker:
    """Packs objects as modules, which workers can import and which runs' keys cover as code."""

    def __init__(self, local: LocalCode) -> None:
        self.local = local
        self.modules: dict[int, str] = {}  # by the object's id
        self.held: list[Any] = []  # keeps the objects alive, so that no id is reused
        self.registrations: dict[str, str] = {}  # the module for each Gymnasium id

    def pack_all(self, document: Document) -> None:
        """Pack every object and environment registration in a document.

        Call this before the caller's modules are hidden, because the pickles refer to them.
        """
        same_name: dict[str, list[Any]] = {}
        matchups = document.data.get("matchups") if isinstance(document.data, dict) else None
        for name, matchup in matchups.items() if isinstance(matchups, dict) else ():
            if isinstance(matchup, dict) and (spec := registration_of(matchup.get("env"))):
                if callable(matchup["env"]):
                    factories = same_name.setdefault(spec.id, [])
                    if spec.entry_point not in factories:
                        factories.append(spec.entry_point)
                    spec = replace(spec, id=f"{spec.id}-v{factories.index(spec.entry_point)}")
                matchup["env"] = spec.id
                if module := self.add(document, ("matchups", name, "env"), spec, spec.id):
                    self.registrations[spec.id] = module
        for place, value in python_objects_in(document.data, ()):
            title = getattr(value, "__name__", None)
            self.add(document, place, value, title or f"the {type(value).__name__}")

    def add(self, document: Document, place: KeyPath, value: Any, title: str) -> str | None:
        try:
            packed = pack(value, title)
        except Exception as error:
            document.report(place, f"{title} cannot be sent to a worker: {summarise(error)}")
            return None
        module = self.modules[id(value)] = f"zoo_object_{packed.digest[:16]}"
        self.local.packed_objects[module] = packed
        self.local.originals.setdefault(module, value)
        self.held.append(value)
        return module

    def register(self, registry: Registry) -> None:
        """Register the caller's environments, except those that a plugin registers itself."""
        for env_id, module in self.registrations.items():
            if env_id not in registry.registrars:
                registry.add_object(module, import_module(module).value)

    def path_of(self, value: Any) -> Any:
        """The dotted path to a packed class or function. Any other value is returned unchanged."""
        known = callable(value) and id(value) in self.modules
        return f"{self.modules[id(value)]}.value" if known else value

    def dumps(self, value: Any) -> bytes:
        """Pickle a value, referring to each packed object in it by the name of its module."""
        return self._pickle(value)[0]

    def modules_used_by(self, value: Any) -> list[str]:
        """The modules of the packed objects inside a value, in order."""
        return self._pickle(value)[1]

    def _pickle(self, value: Any) -> tuple[bytes, list[str]]:
        buffer, used = io.BytesIO(), []

        class Writer(pickle.Pickler):
            def persistent_id(_, value: Any) -> str | None:
                if module := self.modules.get(id(value)):
                    used.append(module)
                return module

        Writer(buffer).dump(value)
        return buffer.getvalue(), used


def registration_of(env: Any) -> EnvSpec | None:
    """The Gymnasium spec for an environment class, a factory or a registered id; or else None."""
    if callable(env):
        name = "".join(filter(str.isalnum, getattr(env, "__name__", "Env")))
        return EnvSpec(f"python/{name}", env)
    ids = {known.casefold(): known for known in gymnasium.registry}
    if not isinstance(env, str) or env.casefold() not in ids:
        return None
    spec = gymnasium.registry.get(env) or gymnasium.registry[ids[env.casefold()]]
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        creator: Any = load_env_creator(spec.entry_point)
        return replace(spec, entry_point=creator)
    return spec


def name_of(value: Any) -> Any:
    """The name of a class or a function. Any other value is returned unchanged."""
    return getattr(value, "__name__", value)


def python_objects_in(value: Any, place: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each value that YAML could not express, with its place."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from python_objects_in(key, place)
            yield from python_objects_in(item, (*place, name_of(key)))
    elif type(value) in (list, tuple):
        for index, item in enumerate(value):
            yield from python_objects_in(item, (*place, index))
    elif not isinstance(value, SCALARS):
        yield place, value
