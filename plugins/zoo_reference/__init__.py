"""References that frame a board: chance below, planning on the model above."""

from zoo import Agent, hookimpl
from zoo_reference.policy_iteration import PolicyIteration
from zoo_reference.random_agent import RandomAgent
from zoo_reference.value_iteration import ValueIteration


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {
        "random": RandomAgent,
        "value-iteration": ValueIteration,
        "policy-iteration": PolicyIteration,
    }
