"""Converts a dataset's steps to the forms that an agent takes."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.dataset_files import Columns
from zoo.environments.space_conversion import Adapter, adapt_observations, from_digits
from zoo.environments.task import EnvSpaces
from zoo.interface.agent import Form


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
    """A step whose next observation is not the next row's observation counts as truncated."""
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
