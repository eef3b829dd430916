"""The one training loop and the one evaluation loop.

Around a compiled agent and a compiled twin they are compiled too. Otherwise Python runs them, and
calls into whichever side is compiled.
"""

from math import isfinite
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.agent import Agent, Transition
from zoo.config.spec import Budget
from zoo.marks import compiled

BAD_REWARD = "the environment gave a reward that is NaN or infinite"


@compiled
class Ledger:
    """Counts an environment's steps and episodes against a budget, and adds up their scores."""

    def __init__(self, budget: Budget) -> None:
        self.by_episodes = budget.unit == "episodes"
        self.open(budget.amount)

    def open(self, budget: int) -> None:
        self.budget = budget
        self.steps = self.episodes = 0
        self.spent = 0  # steps or episodes, whichever the budget counts
        self.abandoned = 0  # episodes that were left before their end, and have no score
        self.cut = 0  # episodes that were truncated
        self.total = 0.0  # of the scores of finished episodes
        self.length, self.score = 0, 0.0  # of the episode under way

    def record(self, reward: float, terminated: bool, truncated: bool) -> None:
        if not isfinite(reward):
            raise ValueError(BAD_REWARD)
        self.steps += 1
        self.length += 1
        self.score += reward
        if terminated or truncated:
            self.end_episode(terminated)
        if not self.by_episodes:
            self.spent = self.steps

    def abandon_episode(self) -> None:
        self.abandoned += 1
        self.end_episode(False)

    def end_episode(self, terminated: bool) -> None:
        self.episodes += 1
        self.cut += not terminated
        self.total += self.score
        self.length, self.score = 0, 0.0
        if self.by_episodes:
            self.spent = self.episodes


class World(Protocol):
    """An environment in the agent's forms, which keeps a ledger."""

    ledger: Ledger
    masked: bool

    def reset(self) -> Any: ...

    def mask(self) -> NDArray[np.bool_]: ...

    def step(self, action: Any) -> tuple[Any, float, bool, bool]: ...


@compiled
def train(agent: Agent, world: World, observation: Any, until: int) -> Any:
    """Train until that much of the budget is spent, and return the observation to go on from."""
    ledger = world.ledger
    budget, spent, masked = ledger.budget, ledger.spent, world.masked
    while spent < until:
        if masked:
            agent.allow(world.mask())
        action = agent.act(observation)
        following, reward, terminated, truncated = world.step(action)
        spent = ledger.spent
        if masked:
            agent.allow(world.mask())
        progress = spent / budget
        agent.learn(
            Transition(observation, action, reward, following, terminated, truncated, progress, 1.0)
        )
        if terminated or truncated:
            observation = world.reset()
            spent = ledger.spent
        else:
            observation = following
    return observation


class Policy(Protocol):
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
def play(policy: Policy, world: World) -> None:
    """Spend the world's budget without learning."""
    observation = world.reset()
    policy.begin()
    ledger = world.ledger
    while ledger.spent < ledger.budget:
        if world.masked:
            policy.allow(world.mask())
        observation, _, terminated, truncated = world.step(policy.act(observation))
        if terminated or truncated:
            observation = world.reset()
            policy.begin()
