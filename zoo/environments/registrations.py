"""Finding an environment in Gymnasium's registry."""

import importlib
import re
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from zoo.interface.errors import BadInput, suggest, summarise


def pending_registrars(name: str) -> list[EntryPoint]:
    """Some packages, such as MinAtar, register only through an entry point named as the namespace.

    Gymnasium no longer loads those.
    """
    namespace, slash, _ = name.rpartition(":")[2].partition("/")
    if not slash or any(spec.namespace == namespace for spec in gymnasium.registry.values()):
        return []
    return list(entry_points(group="gymnasium.envs", name=namespace))


def register_namespace(name: str) -> None:
    for each in pending_registrars(name):
        if callable(register := each.load()):
            register()


def find_env(name: str) -> tuple[str, Any]:
    """An id in the spelling that Gymnasium knows, and its registration."""
    module, colon, wanted = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise BadInput(f"cannot import '{module}': {summarise(error)}") from error
    register_namespace(name)
    known = gymnasium.registry
    ids = {env_id.casefold(): env_id for env_id in known}
    if (found := wanted if wanted in known else ids.get(wanted.casefold())) is not None:
        return f"{module}{colon}{found}", known[found]
    stem = re.sub(r"-v\d+$", "", wanted.casefold())
    versions = [
        spec for spec in known.values() if re.sub(r"-v\d+$", "", spec.id.casefold()) == stem
    ]
    if versions:
        hint = f"Use '{max(versions, key=lambda spec: spec.version or 0).id}'."
    else:
        hint = suggest(wanted, known, "For one from another package, write 'module:Id-v0'.")
    raise BadInput(f"unknown environment '{name}'. {hint}")


def creator_of(registration: Any) -> Any:
    entry_point = registration.entry_point
    return entry_point if callable(entry_point) else load_env_creator(entry_point)
