"""Converts Python values to JSON data, for hashing, comparing and storing them."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel


def to_json_data(value: Any) -> Any:
    """Convert a value to JSON's types. What JSON lacks becomes text that is the same each run."""
    if isinstance(value, BaseModel):
        return to_json_data(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return to_json_data(vars(value))
    if isinstance(value, Mapping):
        return {str(key): to_json_data(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return to_json_data(value.tolist())
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
