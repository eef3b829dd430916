"""Models and compiled twins of Gymnasium's own environments."""

from typing import Any

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from zoo import Model, Twin, hookimpl
from zoo_twins.cartpole import CartPole

# Classes are compared exactly, because a subclass may step differently.
TABLES = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)


@hookimpl
def zoo_environments() -> list[str]:
    return [
        "CartPole-v1",
        "CliffWalking-v1",
        "CliffWalkingSlippery-v1",
        "FrozenLake-v1",
        "FrozenLake8x8-v1",
        "Taxi-v4",
    ]


@hookimpl
def zoo_model(env: Any) -> Model | None:
    # Taxi's fickle passenger changes the destination outside the table.
    if type(env) not in TABLES or getattr(env, "fickle_passenger", False):
        return None
    return Model.from_table(env.P, env.initial_state_distrib, steps_alike=True)


@hookimpl
def zoo_twin(env: gymnasium.Env[Any, Any]) -> Twin | None:
    if type(env) is CartPoleEnv and env.kinematics_integrator == "euler":
        return CartPole(env)
    return None
