"""Policy-gradient methods."""

from zoo import Agent, hookimpl
from zoo_policy.actor_critic import ActorCritic
from zoo_policy.reinforce import Reinforce


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {"reinforce": Reinforce, "actor-critic": ActorCritic}
