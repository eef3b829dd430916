"""The Python objects in a caller's mapping, and the environments that the caller has registered."""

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

PLAIN = str | int | float | None


class Objects:
    """Packs each into a parcel, which workers import as a module and keys cover as code."""

    def __init__(self, local: LocalCode) -> None:
        self.local = local
        self.modules: dict[int, str] = {}  # by the object's id
        self.held: list[Any] = []  # so that no id is used again
        self.registrations: dict[str, str] = {}  # the module for each Gymnasium id

    def adopt(self, document: Document) -> None:
        """Call this while the caller's modules are still in place: pickles refer to them."""
        same_name: dict[str, list[Any]] = {}
        matchups = document.data.get("matchups") if isinstance(document.data, dict) else None
        for name, matchup in matchups.items() if isinstance(matchups, dict) else ():
            if isinstance(matchup, dict) and (spec := registration_of(matchup.get("env"))):
                if callable(matchup["env"]):
                    makers = same_name.setdefault(spec.id, [])
                    makers += [spec.entry_point] * (spec.entry_point not in makers)
                    spec = replace(spec, id=f"{spec.id}-v{makers.index(spec.entry_point)}")
                matchup["env"] = spec.id
                if module := self.add(document, ("matchups", name, "env"), spec, spec.id):
                    self.registrations[spec.id] = module
        for place, value in leaves(document.data, ()):
            title = getattr(value, "__name__", None)
            self.add(document, place, value, title or f"the {type(value).__name__}")

    def add(self, document: Document, place: KeyPath, value: Any, title: str) -> str | None:
        try:
            parcel = pack(value, title)
        except Exception as error:
            document.report(place, f"{title} cannot be sent to a worker: {summarise(error)}")
            return None
        module = self.modules[id(value)] = f"zoo_object_{parcel.digest[:16]}"
        self.local.packed_objects[module] = parcel
        self.local.originals.setdefault(module, value)
        self.held.append(value)
        return module

    def register(self, registry: Registry) -> None:
        for env_id, module in self.registrations.items():
            if env_id not in registry.registrars:
                registry.add_object(module, import_module(module).value)

    def path_of(self, value: Any) -> Any:
        """The dotted path that stands for a class or a function; any other value as it is."""
        known = callable(value) and id(value) in self.modules
        return f"{self.modules[id(value)]}.value" if known else value

    def pack(self, value: Any) -> tuple[bytes, list[str]]:
        """A pickle that refers to the packed_objects inside `value`, and their modules."""
        written, used = io.BytesIO(), []

        class Writer(pickle.Pickler):
            def persistent_id(_, value: Any) -> str | None:
                if module := self.modules.get(id(value)):
                    used.append(module)
                return module

        Writer(written).dump(value)
        return written.getvalue(), used


def registration_of(env: Any) -> EnvSpec | None:
    """For an environment's class, a function that makes one, or an id that is registered here."""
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
    """A class's or a function's name; any other value as it is."""
    return getattr(value, "__name__", value)


def leaves(value: Any, place: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """What a file could not hold."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(key, place)
            yield from leaves(item, (*place, name_of(key)))
    elif type(value) in (list, tuple):
        for index, item in enumerate(value):
            yield from leaves(item, (*place, index))
    elif not isinstance(value, PLAIN):
        yield place, value
