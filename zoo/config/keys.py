"""A run's key: a hash of everything but the seed that decides its result."""

import dataclasses
import hashlib
import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from zoo.config.spec import RunSpec

ENGINE = "zoo.engine.run"


def plain(value: Any) -> Any:
    """`value` as JSON data."""
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return repr(value)


def run_key(
    spec: RunSpec, params: Mapping[str, Any], registration: Any, code: Mapping[str, str]
) -> str:
    """Labels, paths and the time-out are left out, because no score depends on them."""
    description = {
        **vars(spec),
        "given": params,
        "timeout": None,
        "score": spec.score and (spec.score.info, spec.score.reduce),
        "dataset": spec.dataset and spec.dataset.digest,
        "registration": registration,
        "code": code,
        "python": sys.version_info[:2],
    }
    return hashlib.sha256(json.dumps(plain(description), sort_keys=True).encode()).hexdigest()[:32]
