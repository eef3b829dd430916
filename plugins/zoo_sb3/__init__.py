"""Agents that run the real Stable-Baselines3 (SB3) classes."""

from zoo import Agent, hookimpl
from zoo_sb3.a2c import SB3A2C
from zoo_sb3.any_algorithm import SB3
from zoo_sb3.dqn import SB3DQN
from zoo_sb3.ppo import SB3PPO


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {"sb3": SB3, "sb3-dqn": SB3DQN, "sb3-ppo": SB3PPO, "sb3-a2c": SB3A2C}
