"""The Python side of environments: the real Gymnasium environment, in an agent's forms."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.bounds import Observer, actor
from zoo.environments.counting import BudgetSpent, CountSteps, EpisodeCounter, finite
from zoo.environments.making import Env, Step
from zoo.environments.masks import allows, by_index, mask_of
from zoo.environments.spaces import Adapter, native_form
from zoo.interface.agent import Form, Task


class RealEnv:
    """`env`, which has `counter` somewhere beneath."""

    def __init__(
        self,
        env: Env,
        counter: EpisodeCounter,
        observer: Observer,
        actions: Adapter,
        seed: int,
        masked: bool,
    ) -> None:
        self.env, self.counter, self.action_space = env, counter, env.action_space
        self.to_agent, self.to_env = observer.to_agent, actor(env.action_space, actions)
        self.seed: int | None = seed
        self.masked, self.allowed = masked, np.ones(0, np.bool_)
        self.by_index = actions.form is Form.INDEX
        self.info: dict[str, Any] = {}
        self.after_reset: Callable[[], None] = lambda: None

    def draw_from(self, rng: np.random.Generator) -> None:
        """In place of a seed, for an environment whose every draw is from `np_random`."""
        self.env.unwrapped.np_random, self.seed = rng, None

    def reset(self) -> Any:
        seed, self.seed = self.seed, None
        if seed is not None:  # for a wrapper that samples actions
            self.env.unwrapped.action_space.seed(seed + 1)
        observation, self.info = self.env.reset(seed=seed)
        self.after_reset()
        return self.observe(observation)

    def observe(self, observation: Any, terminated: bool = False) -> Any:
        if self.masked:  # no action follows a termination, so it need not come with a mask
            self.allowed = (
                np.ones_like(self.allowed) if terminated else mask_of(self.env, self.info)
            )
        return self.to_agent(observation)

    def mask(self) -> NDArray[np.bool_]:
        return by_index(self.action_space, self.allowed) if self.by_index else self.allowed

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        real = self.to_env(action)
        if self.masked and not allows(self.action_space, self.allowed, real):
            raise ValueError("the agent chose an action that the mask forbids")
        observation, reward, terminated, truncated, self.info = self.env.step(real)
        return (
            self.observe(observation, terminated),
            finite(reward),
            bool(terminated),
            bool(truncated),
        )


class TrainingEnv(RealEnv):
    """Calls `between_episodes` before each reset that follows a whole episode."""

    def __init__(
        self,
        *arguments: Any,
        counted: CountSteps,
        limit: int,
        between_episodes: Callable[[], None] | None,
    ) -> None:
        super().__init__(*arguments)
        self.limit, self.between_episodes = limit, between_episodes
        self.counted = counted

    def reset(self) -> Any:
        if self.between_episodes and self.counted.over:
            self.between_episodes()
        return super().reset()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        step = super().step(action)
        # Or a wrapper that hides every ending would never spend a budget in episodes.
        if self.counted.steps_past_end > self.limit and self.counter.by_episodes:
            return (*step[:3], True)
        return step


class BareEnv(RealEnv):
    """An environment with nothing over it but its time limit, and with no masks.

    A cheap environment's step costs less than its way through the usual layers, so this goes
    straight to it, and keeps the time and counts the steps itself.
    """

    def __init__(
        self,
        env: Env,
        limit: int,
        counter: EpisodeCounter,
        observer: Observer,
        actions: Adapter,
        seed: int,
    ) -> None:
        super().__init__(env, counter, observer, actions, seed, False)
        self.last_step = limit - 1
        # Plain integers below these need no converting.
        self.n_observations, self.n_actions = (
            spaces.flatdim(real) if by_index and native_form(real) is Form.INDEX else 0
            for by_index, real in (
                (observer.by_index, env.observation_space),
                (self.by_index, env.action_space),
            )
        )

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        if not (type(action) is int and 0 <= action < self.n_actions):
            action = self.to_env(action)
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        if not (type(observation) is int and 0 <= observation < self.n_observations):
            observation = self.to_agent(observation)
        if type(reward) is not float:
            reward = finite(reward)
        counter = self.counter
        if counter.length >= self.last_step:
            truncated = True
        if terminated is not False or truncated is not False:
            terminated, truncated = bool(terminated), bool(truncated)
        counter.record(reward, terminated, truncated)
        return observation, reward, terminated, truncated


class Lender:
    """Lends environments to an agent that owns its loop.

    `before_step` is when the host scores: by then the agent has learned from the previous step.
    """

    def __init__(
        self, make: Callable[[int], RealEnv], task: Task, before_step: Callable[[], None]
    ) -> None:
        self.make, self.task, self.before_step = make, task, before_step
        self.lent: list[LentEnv] = []
        self.fault: Exception | None = None  # which the agent may have caught

    def envs(self, count: int) -> list["LentEnv"]:
        while len(self.lent) < count:
            self.lent.append(LentEnv(self.watched(self.make, len(self.lent)), self))
        return self.lent[:count]

    def watched(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A fault ends the run even if the agent catches it: the next call stops the agent."""
        if self.fault:
            raise BudgetSpent
        try:
            return function(*arguments)
        except Exception as error:
            self.fault = error
            raise


class LentEnv(gymnasium.Env[Any, Any]):
    """The Gymnasium environment of an agent that owns its loop."""

    def __init__(self, real: RealEnv, lender: Lender) -> None:
        task = lender.task
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.np_random = self.action_space.np_random
        self._real, self._lender = real, lender
        self._over = True

    @property
    def progress(self) -> float:
        """The share of the budget spent."""
        return self._real.counter.spent / self._real.counter.budget

    def parallel(self, count: int) -> list["LentEnv"]:
        """So many environments, of which this is the first. The budget counts the steps of all."""
        return self._lender.envs(count)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, in a matchup with masks."""
        return self._real.mask()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or self._real.env.has_wrapper_attr(name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Also those of the real environment, such as a goal environment's `compute_reward`."""
        return getattr(self, name) if hasattr(self, name) else self._real.env.get_wrapper_attr(name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._over = False
        return self._lender.watched(self._real.reset), self._real.info

    def step(self, action: Any) -> Step:
        watched = self._lender.watched
        watched(self._lender.before_step)
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before each episode's first step()")
        observation, reward, terminated, truncated = watched(self._real.step, action)
        self._over = terminated or truncated
        return observation, reward, terminated, truncated, self._real.info
