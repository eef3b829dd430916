"""Counts steps and episodes, and adds up scores, underneath the user's wrappers."""

import copy
from collections.abc import Callable
from math import isfinite
from typing import Any

import gymnasium
from gymnasium.wrappers import NormalizeReward

from zoo.environments.making import Env, Step, Wrapper, layers
from zoo.interface.decorators import compiled
from zoo.records.spec import Budget

BAD_REWARD = "the environment gave a reward that is NaN or infinite"


class BudgetSpent(BaseException):
    """Raised by the first step past the budget.

    It is a BaseException so that an agent's `except Exception` cannot swallow it.
    """


class ResetRefused(BaseException):
    """Raised by a reset that would cut short an episode that is being scored."""


def finite(reward: Any) -> float:
    """A reward as a float. Raises ValueError if it is NaN or infinite."""
    if not isfinite(number := float(reward.item() if hasattr(reward, "item") else reward)):
        raise ValueError(BAD_REWARD)
    return number


@compiled
class EpisodeCounter:
    """Counts an environment's steps and episodes against a budget, and adds up their scores."""

    def __init__(self, budget: Budget) -> None:
        self.by_episodes = budget.unit == "episodes"
        self.open(budget.amount)

    def open(self, budget: int) -> None:
        """Start counting from zero, against a new budget."""
        self.budget = budget
        self.steps = self.episodes = 0
        self.spent = 0  # steps or episodes, whichever the budget counts
        self.abandoned = 0  # episodes that were left before their end, and have no score
        self.cut = 0  # episodes that were truncated
        self.total = 0.0  # of the scores of finished episodes
        self.length, self.score = 0, 0.0  # of the episode under way, for `record`

    def record(self, reward: float, terminated: bool, truncated: bool) -> None:
        """Count a step and its reward, for an environment that does not share this counter."""
        if not isfinite(reward):
            raise ValueError(BAD_REWARD)
        self.steps += 1
        self.length += 1
        self.score += reward
        if terminated or truncated:
            self.add_episode(self.score, terminated)
            self.length, self.score = 0, 0.0
        if not self.by_episodes:
            self.spent = self.steps

    def add_step(self) -> None:
        self.steps += 1
        if not self.by_episodes:
            self.spent = self.steps

    def add_episode(self, score: float, terminated: bool) -> None:
        self.episodes += 1
        self.cut += not terminated
        self.total += score
        if self.by_episodes:
            self.spent = self.episodes


class HostWrapper(Wrapper):
    """A wrapper of zoo's own. It learns nothing, and forwards attributes to the env beneath."""

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        return self.env.set_wrapper_attr(name, value, force=force)


class RewardTap(HostWrapper):
    """Adds up the rewards that pass through it, until `take` collects the sum."""

    total = 0.0

    def step(self, action: Any) -> Step:
        step = self.env.step(action)
        self.total += finite(step[1])
        return step

    def take(self) -> float:
        total, self.total = self.total, 0.0
        return total


class CountSteps(HostWrapper):
    """Counts the steps of the registered environment, beneath the matchup's wrappers.

    Several instances can share one counter. A wrapper may hide the end of an episode and keep
    stepping: those steps count towards the budget, but belong to no episode.
    """

    def __init__(self, env: Env, counter: EpisodeCounter, adds_rewards: bool) -> None:
        super().__init__(env)
        if isinstance(env.observation_space, gymnasium.spaces.Dict):
            # Some wrappers edit the space in place, and instances of a class may share it.
            self.observation_space = copy.deepcopy(env.observation_space)
        self.adds_rewards, self.refuses_reset = adds_rewards, False
        # The scale of normalised rewards differs between runs, so the score is read beneath them.
        self.tap: RewardTap | None = None
        if normalisers := [each for each in layers(env) if isinstance(each, NormalizeReward)]:
            self.tap = normalisers[-1].env = RewardTap(normalisers[-1].env)
        self.after_episode: Callable[[], None] = lambda: None  # called at the following reset
        self.count_with(counter)

    def count_with(self, counter: EpisodeCounter) -> None:
        """Count with this counter from now on, and forget the episode under way."""
        self.counter = counter
        self.length, self.score = 0, 0.0  # of the episode under way
        self.over, self.steps_past_end = False, 0

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        if self.over:
            self.after_episode()
        if self.length:  # a wrapper or the agent ends the episode itself
            if self.refuses_reset:
                raise ResetRefused
            self.counter.abandoned += 1
            self.counter.add_episode(self.score, False)
        self.count_with(self.counter)
        start = self.env.reset(**arguments)
        if self.tap:
            self.tap.take()
        return start

    def step(self, action: Any) -> Step:
        counter = self.counter
        if counter.spent >= counter.budget:
            raise BudgetSpent
        _, reward, terminated, truncated, _ = step = self.env.step(action)
        counter.add_step()
        if self.over:
            self.steps_past_end += 1
            return step
        self.length += 1
        if self.adds_rewards:
            self.score += self.tap.take() if self.tap else finite(reward)
        if terminated or truncated:
            counter.add_episode(self.score, bool(terminated))
            self.length, self.score, self.over = 0, 0.0, True
        return step
