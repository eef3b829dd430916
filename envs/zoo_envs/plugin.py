"""Tells zoo which environments this package has, and gives it their models."""

from collections.abc import Sequence
from typing import Any

import gymnasium

from zoo import Model, hookimpl
from zoo_envs import IDS
from zoo_envs.corridor import AliasedCorridor
from zoo_envs.gridworld import GridWorld
from zoo_envs.maximisation_bias import MaximisationBias
from zoo_envs.pixels import PixelGridWorld
from zoo_envs.random_walk import RandomWalk
from zoo_envs.table import TableEnv
from zoo_envs.windy import WindyGridWorld

# Classes are compared exactly, because a subclass may step differently.
TABLES = (AliasedCorridor, GridWorld, MaximisationBias, PixelGridWorld, RandomWalk, WindyGridWorld)


class Observations(Sequence[Any]):
    """Each state's observation, made on demand: a large map's pictures would not fit in memory."""

    def __init__(self, env: TableEnv) -> None:
        self.observe, self.states = env.observe, range(len(env.start))

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self.observe(state) for state in self.states[index]]
        return self.observe(self.states[index])


@hookimpl
def zoo_environments() -> list[str]:
    return list(IDS)


@hookimpl
def zoo_model(env: gymnasium.Env[Any, Any]) -> Model | None:
    if not isinstance(env, TableEnv) or type(env) not in TABLES:
        return None
    tables = (env.probability, env.next_state, env.reward, env.terminated, env.start)
    cells = env.cells.tolist() if env.moves else None
    return Model(
        *tables, Observations(env), steps_alike=True, masks=env.masks, cells=cells, moves=env.moves
    )
