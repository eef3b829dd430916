"""What the host is told about these environments."""

from typing import Any

import gymnasium

from zoo import Model, hookimpl
from zoo_envs import IDS
from zoo_envs.corridor import AliasedCorridor
from zoo_envs.gridworld import GridWorld


@hookimpl
def zoo_environments() -> list[str]:
    return list(IDS)


@hookimpl
def zoo_model(env: gymnasium.Env[Any, Any]) -> Model | None:
    if not isinstance(env, GridWorld) or type(env) not in (GridWorld, AliasedCorridor):
        return None  # a subclass may step differently
    observations = [env.observe(state) for state in range(len(env.start))]
    tables = (env.probability, env.next_state, env.reward, env.terminated, env.start)
    return Model(*tables, observations, steps_alike=True)
