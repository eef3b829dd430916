"""Deep Q-learning."""

from zoo import Agent, hookimpl
from zoo_dqn.dqn import DQN


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {"dqn": DQN}
