"""Models and compiled twins of Gymnasium's own environments."""

from typing import Any

import numpy as np
from gymnasium.envs.classic_control import (
    AcrobotEnv,
    CartPoleEnv,
    Continuous_MountainCarEnv,
    MountainCarEnv,
    PendulumEnv,
)
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from zoo import Model, Twin, hookimpl
from zoo_twins.acrobot import Acrobot
from zoo_twins.blackjack import Blackjack
from zoo_twins.blackjack_model import blackjack_model
from zoo_twins.cartpole import CartPole
from zoo_twins.grids import grid_of
from zoo_twins.mountain_car import MountainCar
from zoo_twins.mountain_car_continuous import MountainCarContinuous
from zoo_twins.pendulum import Pendulum

# Classes are compared exactly, because a subclass may step differently.
TABLES = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)
# An option that is one of NumPy's scalars would change the precision of the arithmetic.
PLAIN_NUMBERS = (int, float)


@hookimpl
def zoo_environments() -> list[str]:
    return [
        "Acrobot-v1",
        "Blackjack-v1",
        "CartPole-v1",
        "CliffWalking-v1",
        "CliffWalkingSlippery-v1",
        "FrozenLake-v1",
        "FrozenLake8x8-v1",
        "MountainCar-v0",
        "MountainCarContinuous-v0",
        "Pendulum-v1",
        "Taxi-v4",
    ]


@hookimpl
def zoo_model(env: Any) -> Model | None:
    if type(env) is BlackjackEnv:
        return blackjack_model(env)
    # Taxi's fickle passenger changes the destination outside the table.
    if type(env) not in TABLES or getattr(env, "fickle_passenger", False):
        return None
    masks = np.array([env.action_mask(s) for s in env.P], bool) if type(env) is TaxiEnv else None
    return Model.from_table(
        env.P, env.initial_state_distrib, steps_alike=True, masks=masks, **grid_of(env)
    )


@hookimpl
def zoo_twin(env: Any) -> Twin | None:
    if type(env) is AcrobotEnv and env.book_or_nips == "book" and not env.torque_noise_max:
        return Acrobot(env)
    if type(env) is BlackjackEnv:
        return Blackjack(env)
    if type(env) is CartPoleEnv and env.kinematics_integrator == "euler":
        return CartPole(env)
    if type(env) is MountainCarEnv and type(env.goal_velocity) in PLAIN_NUMBERS:
        return MountainCar(env)
    if type(env) is Continuous_MountainCarEnv and type(env.goal_velocity) in PLAIN_NUMBERS:
        return MountainCarContinuous(env)
    if type(env) is PendulumEnv and type(env.g) in PLAIN_NUMBERS:
        return Pendulum(env)
    return None
