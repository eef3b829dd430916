"""Finding an environment in Gymnasium's registry."""

import importlib
import re
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from zoo.errors import BadInput, suggest, summarise


def find_env(name: str) -> tuple[str, Any]:
    """An id in the spelling that Gymnasium knows, and its registration."""
    module, colon, wanted = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise BadInput(f"cannot import '{module}': {summarise(error)}") from error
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
