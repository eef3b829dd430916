"""Recorded steps, checked against an environment's spaces and put in an agent's forms."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.dataset_files import Columns, require, width
from zoo.environments.spaces import Adapter, adapt_observations, digit_ranges, from_digits, parts_of
from zoo.environments.task import EnvSpaces
from zoo.interface.agent import Form
from zoo.interface.errors import BadInput


def check_columns(columns: Columns, env: EnvSpaces) -> None:
    seen = env.observation_space
    of = {"observation": seen, "next_observation": seen, "action": env.action_space}
    for name, column in columns.items():
        given, expected = column[0].size, width(of[name]) if name in of else 1
        if given != expected:
            raise BadInput(f"'{name}' has {given} numbers a step, and needs {expected}")
        if name in of:
            if column.ndim > 2 and column.shape[1:] != of[name].shape:
                raise BadInput(f"'{name}' has the shape {column.shape[1:]}, not {of[name].shape}")
            check_values(name, column.reshape(len(column), -1), of[name])
        elif name != "reward":
            require((column == 0) | (column == 1), name, column, "true or false")


def check_values(name: str, column: NDArray[Any], space: spaces.Space[Any]) -> None:
    """Finite parts must be in range. Continuous ones need not, as agents overshoot bounds."""
    if (parts := parts_of(space)) is not None:
        for part, end in zip(parts, np.cumsum(list(map(width, parts))), strict=True):
            check_values(name, column[:, end - width(part) : end], part)
    elif ranges := digit_ranges(space):
        low, stop = np.array([(values.start, values.stop) for values in ranges]).T
        whole = column % 1 == 0 if column.dtype.kind == "f" else True
        require((column >= low) & (column < stop) & whole, name, column, f"in {space}")


def converted(column: NDArray[Any], space: spaces.Space[Any], adapter: Adapter) -> Any:
    if adapter.changes_nothing and adapter.form is Form.INDEX:
        return column[:, 0].astype(np.int64)
    if adapter.changes_nothing and adapter.form is Form.VECTOR:
        return np.array(column, np.float32, order="C")
    if isinstance(space, spaces.Box):
        values = list(column.astype(space.dtype).reshape(-1, *space.shape))
    else:
        rows = ([int(n) if n % 1 == 0 else n for n in row] for row in column.tolist())
        values = [from_digits(space, iter(row)) for row in rows]
    return values if adapter.form is Form.RAW else np.array(list(map(adapter.convert, values)))


def in_forms(columns: Columns, env: EnvSpaces, observations: Adapter, action_form: Form) -> Columns:
    """Steps as an agent takes them. Where one does not lead to the next, it counts as truncated."""
    columns = {name: column.reshape(len(column), -1) for name, column in columns.items()}
    actions = adapt_observations(env.action_space, [action_form])  # from the environment's side
    jumps = (columns["next_observation"][:-1] != columns["observation"][1:]).any(axis=1)
    terminated = columns["terminated"][:, 0] != 0
    return {
        "observation": converted(columns["observation"], env.observation_space, observations),
        "action": converted(columns["action"], env.action_space, actions),
        "reward": columns["reward"][:, 0].astype(np.float64),
        "next_observation": converted(
            columns["next_observation"], env.observation_space, observations
        ),
        "terminated": terminated,
        "truncated": (columns["truncated"][:, 0] != 0) | (np.append(jumps, True) & ~terminated),
    }
