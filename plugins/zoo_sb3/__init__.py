"""Baselines: the real Stable-Baselines3 classes."""

from zoo import Agent, hookimpl
from zoo_sb3.dqn import SB3DQN


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {"sb3-dqn": SB3DQN}
