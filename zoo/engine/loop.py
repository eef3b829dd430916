"""The one training loop and the one evaluation loop.

Around a compiled agent and a compiled twin they are compiled too. Otherwise Python runs them, and
calls into whichever side is compiled.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.environments.budget_counting import EpisodeCounter
from zoo.interface.agent import Agent, Transition
from zoo.interface.decorators import compiled


class AgentEnv(Protocol):
    """An environment in the agent's forms, which keeps a counter."""

    counter: EpisodeCounter
    masked: bool

    def reset(self) -> Any: ...

    def mask(self) -> NDArray[np.bool_]: ...

    def step(self, action: Any) -> tuple[Any, float, bool, bool]: ...


@compiled
def train(agent: Agent, env: AgentEnv, observation: Any, until: int) -> Any:
    """Train until that much of the budget is spent, and return the observation to go on from."""
    counter = env.counter
    budget, spent, masked = counter.budget, counter.spent, env.masked
    while spent < until:
        if masked:
            agent.allow(env.mask())
        action = agent.act(observation)
        following, reward, terminated, truncated = env.step(action)
        spent = counter.spent
        if masked:
            agent.allow(env.mask())
        progress = spent / budget
        agent.learn(
            Transition(observation, action, reward, following, terminated, truncated, progress, 1.0)
        )
        if terminated or truncated:
            observation = env.reset()
            spent = counter.spent
        else:
            observation = following
    return observation


class ScoredPolicy(Protocol):
    def begin(self) -> None: ...

    def allow(self, mask: NDArray[np.bool_]) -> None: ...

    def act(self, observation: Any) -> Any: ...


@compiled
class Deployed:
    """An agent's deployed policy, with a generator that is not the agent's."""

    def __init__(self, agent: Agent, rng: np.random.Generator) -> None:
        self.agent, self.rng = agent, rng

    def begin(self) -> None:
        self.agent.reset_memory()

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.agent.allow(mask)

    def act(self, observation: Any) -> Any:
        return self.agent.decide(observation, self.rng)


@compiled
def play(policy: ScoredPolicy, env: AgentEnv) -> None:
    """Spend the env's budget without learning."""
    observation = env.reset()
    policy.begin()
    counter = env.counter
    while counter.spent < counter.budget:
        if env.masked:
            policy.allow(env.mask())
        observation, _, terminated, truncated = env.step(policy.act(observation))
        if terminated or truncated:
            observation = env.reset()
            policy.begin()
