"""A real Gymnasium environment as the loops step it: in the agent's forms, and checked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.environments.bounds.real_envs import Observer, actor, n_indices
from zoo.environments.budget_counting import CountSteps, EpisodeCounter, finite
from zoo.environments.making import Env
from zoo.environments.masks import allows, by_index, mask_of
from zoo.environments.space_conversion import Adapter
from zoo.interface.agent import Form


class RealEnv:
    """Converts observations and actions for `env`, whose wrappers count its steps in `counter`."""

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
        """Use `rng` in place of a seed. The environment must draw only from its `np_random`."""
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
        # A wrapper that hides the ends of episodes must not make a budget in episodes endless.
        if self.counted.steps_past_end > self.limit and self.counter.by_episodes:
            return (*step[:3], True)
        return step


class UnwrappedEnv(RealEnv):
    """Steps an environment that has no masks, and no wrapper but its time limit.

    The usual wrappers take longer than a cheap environment's own step. This class skips them, and
    applies the time limit and counts the steps itself.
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
        # Plain integers below these need no converting, so the call is skipped.
        self.n_actions = n_indices(env.action_space, actions)
        self.n_observations = observer.n_indices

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
