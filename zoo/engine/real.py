"""The Python side of environments: worlds that step the real Gymnasium environment."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.agent import Form, Task
from zoo.config.environments import Env, mask_of
from zoo.config.spec import Score
from zoo.engine.loop import BAD_REWARD, Ledger
from zoo.engine.membership import Convert, actor, has_true_bounds, observer
from zoo.spaces import Adapter, native_form, unchanged

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]

REDUCTIONS: dict[str, Callable[[list[float]], float]] = {
    "last": lambda values: values[-1],
    "sum": sum,
    "mean": fmean,
    "max": max,
    "min": min,
}


class BudgetSpent(BaseException):
    """Raised by the first step past the budget. An agent's `except Exception` lets it through."""


def finite(reward: SupportsFloat) -> float:
    if not math.isfinite(reward):
        raise ValueError(BAD_REWARD)
    return float(reward)


class Metered(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps the ledger beneath the user's wrappers, where steps and rewards are the real ones."""

    def __init__(self, env: Env, ledger: Ledger, score: Score | None) -> None:
        super().__init__(env)
        self.ledger, self.score = ledger, score
        self.values: list[float] = []
        self.judge: Convert = unchanged  # of observations, before any wrapper has had them

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        if self.ledger.length:  # a wrapper or the agent ended the episode itself
            self.ledger.abandon_episode()
            self.values = []
        observation, info = self.env.reset(**arguments)
        return self.judge(observation), info

    def step(self, action: Any) -> Step:
        ledger = self.ledger
        if ledger.spent >= ledger.budget:
            raise BudgetSpent
        observation, reward, terminated, truncated, info = step = self.env.step(action)
        self.judge(observation)
        if self.score:
            finite(reward)
            reward = 0.0
            if self.score.info in info:
                self.values.append(float(info[self.score.info]))
            if terminated or truncated:
                self.settle_score()
        ledger.record(float(reward), bool(terminated), bool(truncated))
        return step

    def settle_score(self) -> None:
        if self.score:
            if not self.values:
                raise ValueError(f"an episode ended with no '{self.score.info}' in any step's info")
            self.ledger.score = REDUCTIONS[self.score.reduce](self.values)
            self.values = []


class RealWorld:
    """`env`, which keeps `ledger` somewhere beneath, in the agent's forms."""

    def __init__(
        self,
        env: Env,
        ledger: Ledger,
        observations: Adapter,
        actions: Adapter,
        seed: int,
        masked: bool,
        bounded: bool = True,
    ) -> None:
        self.env, self.ledger = env, ledger
        self.to_agent = observer(env.observation_space, observations, bounded)
        self.to_env = actor(env.action_space, actions)
        self.seed: int | None = seed
        self.masked, self.allowed = masked, np.ones(0, np.bool_)
        self.info: dict[str, Any] = {}
        self.fault: Exception | None = None  # which an agent that owns its loop may have caught

    def draw_from(self, rng: np.random.Generator) -> None:
        """In place of a seed, for an environment whose every draw is from `np_random`."""
        self.env.unwrapped.np_random, self.seed = rng, None

    def reset(self) -> Any:
        seed, self.seed = self.seed, None
        if seed is not None:  # for a wrapper that samples actions
            self.env.unwrapped.action_space.seed(seed + 1)
        observation, self.info = self.env.reset(seed=seed)
        return self.observe(observation)

    def observe(self, observation: Any, terminated: bool = False) -> Any:
        if self.masked:  # no action follows a termination, so it need not come with a mask
            self.allowed = (
                np.ones_like(self.allowed) if terminated else mask_of(self.env, self.info)
            )
        return self.to_agent(observation)

    def mask(self) -> NDArray[np.bool_]:
        return self.allowed

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        real = self.to_env(action)
        if self.masked and not self.allowed[action]:
            raise ValueError("the agent chose an action that the mask forbids")
        observation, reward, terminated, truncated, self.info = self.env.step(real)
        return (
            self.observe(observation, terminated),
            finite(reward),
            bool(terminated),
            bool(truncated),
        )


class BareWorld(RealWorld):
    """An environment with nothing over it but its time limit, and with no masks.

    A cheap environment's step costs less than its way through the usual layers, so this goes
    straight to it, and keeps the time and the ledger itself.
    """

    def __init__(
        self,
        env: Env,
        limit: int,
        ledger: Ledger,
        observations: Adapter,
        actions: Adapter,
        seed: int,
    ) -> None:
        super().__init__(env, ledger, observations, actions, seed, False, has_true_bounds(env))
        self.last_step = limit - 1
        # Plain integers below these need no converting.
        self.n_observations, self.n_actions = (
            spaces.flatdim(each.space) if each.form is native_form(real) is Form.INDEX else 0
            for each, real in ((observations, env.observation_space), (actions, env.action_space))
        )

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        if not (type(action) is int and 0 <= action < self.n_actions):
            action = self.to_env(action)
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        if not (type(observation) is int and 0 <= observation < self.n_observations):
            observation = self.to_agent(observation)
        reward, ledger = float(reward), self.ledger
        if ledger.length >= self.last_step:
            truncated = True
        if terminated is not False or truncated is not False:
            terminated, truncated = bool(terminated), bool(truncated)
        ledger.record(reward, terminated, truncated)
        return observation, reward, terminated, truncated


class WholeEpisodes(gymnasium.Wrapper[Any, Any, Any, Any]):
    """For scoring: an episode is over when the ledger says so, not when a wrapper gives up."""

    def __init__(self, env: Env, ledger: Ledger) -> None:
        super().__init__(env)
        self.ledger = ledger

    def step(self, action: Any) -> Step:
        before = self.ledger.episodes
        observation, reward, _, _, info = self.env.step(action)
        return observation, reward, self.ledger.episodes > before, False, info


class LentEnv(gymnasium.Env[Any, Any]):
    """The Gymnasium environment of an agent that owns its loop.

    `before_step` is when the host scores: by then the agent has learned from the previous step.
    """

    def __init__(self, world: RealWorld, task: Task, before_step: Callable[[], None]) -> None:
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.np_random = self.action_space.np_random
        self._world, self._before_step = world, before_step
        self._over = True

    @property
    def progress(self) -> float:
        """The share of the budget spent."""
        return self._world.ledger.spent / self._world.ledger.budget

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, in a matchup with masks."""
        return self._world.mask()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._over = False
        return self._watched(self._world.reset), self._world.info

    def step(self, action: Any) -> Step:
        self._watched(self._before_step)
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before each episode's first step()")
        observation, reward, terminated, truncated = self._watched(self._world.step, action)
        self._over = terminated or truncated
        return observation, reward, terminated, truncated, self._world.info

    def _watched(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A fault ends the run even if the agent catches it: the next call stops the agent."""
        if self._world.fault:
            raise BudgetSpent
        try:
            return function(*arguments)
        except Exception as error:
            self._world.fault = error
            raise
