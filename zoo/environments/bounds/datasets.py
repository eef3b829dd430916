"""Checks a dataset's columns against an environment's spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.dataset_files import Columns, require, width
from zoo.environments.space_conversion import digit_ranges, parts_of
from zoo.environments.task import EnvSpaces
from zoo.interface.errors import BadInput


def check_columns(columns: Columns, env: EnvSpaces) -> None:
    space_of = dict.fromkeys(("observation", "next_observation"), env.observation_space)
    space_of["action"] = env.action_space
    for name, column in columns.items():
        given, expected = column[0].size, width(space_of[name]) if name in space_of else 1
        if given != expected:
            raise BadInput(f"'{name}' has {given} numbers a step, and needs {expected}")
        if name in space_of:
            if column.ndim > 2 and column.shape[1:] != space_of[name].shape:
                raise BadInput(
                    f"'{name}' has the shape {column.shape[1:]}, not {space_of[name].shape}"
                )
            check_values(name, column.reshape(len(column), -1), space_of[name])
        elif name != "reward":
            require((column == 0) | (column == 1), name, column, "true or false")


def check_values(name: str, column: NDArray[Any], space: spaces.Space[Any]) -> None:
    """Finite parts must be in range. Continuous ones need not, since agents may pass bounds."""
    if (parts := parts_of(space)) is not None:
        for part, end in zip(parts, np.cumsum(list(map(width, parts))), strict=True):
            check_values(name, column[:, end - width(part) : end], part)
    elif ranges := digit_ranges(space):
        low, stop = np.array([(values.start, values.stop) for values in ranges]).T
        whole = column % 1 == 0 if column.dtype.kind == "f" else True
        require((column >= low) & (column < stop) & whole, name, column, f"in {space}")
