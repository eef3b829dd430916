"""Finds an environment in Gymnasium's registry."""

import importlib
import re
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from zoo.interface.errors import BadInput, suggest, summarise


def pending_registrars(name: str) -> list[EntryPoint]:
    """The entry points that would register the namespace of this id, if it is still empty.

    Some packages, such as MinAtar, register their environments only through an entry point, and
    Gymnasium no longer loads entry points.
    """
    namespace, slash, _ = name.rpartition(":")[2].partition("/")
    if not slash or any(spec.namespace == namespace for spec in gymnasium.registry.values()):
        return []
    return list(entry_points(group="gymnasium.envs", name=namespace))


def find_env(name: str) -> tuple[str, Any]:
    """Return an id as Gymnasium spells it, and its registration. Letter case is ignored."""
    module, colon, wanted = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise BadInput(f"cannot import '{module}': {summarise(error)}") from error
    for each in pending_registrars(name):
        if callable(register := each.load()):
            register()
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
    """The class or function that makes a registered environment."""
    entry_point = registration.entry_point
    return entry_point if callable(entry_point) else load_env_creator(entry_point)
