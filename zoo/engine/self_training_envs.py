"""The Gymnasium environments of an agent that owns its training loop, as SB3's do."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo.engine.real_envs import RealEnv
from zoo.environments.budget_counting import BudgetSpent
from zoo.environments.making import Step
from zoo.interface.agent import Task


class EnvProvider:
    """Makes environments as the agent asks for them.

    The host scores in `before_step`, when the agent has learned from the previous step.
    """

    def __init__(
        self, make: Callable[[int], RealEnv], task: Task, before_step: Callable[[], None]
    ) -> None:
        self.make, self.task, self.before_step = make, task, before_step
        self.made: list[SelfTrainingEnv] = []
        self.error_seen: Exception | None = None  # which the agent may have caught

    def envs(self, count: int) -> list["SelfTrainingEnv"]:
        while len(self.made) < count:
            self.made.append(SelfTrainingEnv(self.guarded(self.make, len(self.made)), self))
        return self.made[:count]

    def guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function`. An error ends the run even if the agent catches it, at the next call."""
        if self.error_seen:
            raise BudgetSpent
        try:
            return function(*arguments)
        except Exception as error:
            self.error_seen = error
            raise


class SelfTrainingEnv(gymnasium.Env[Any, Any]):
    """The Gymnasium environment of an agent that owns its loop."""

    def __init__(self, real: RealEnv, provider: EnvProvider) -> None:
        task = provider.task
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.np_random = self.action_space.np_random
        self._real, self._provider = real, provider
        self._over = True

    @property
    def progress(self) -> float:
        """The fraction of the budget that is spent."""
        return self._real.counter.spent / self._real.counter.budget

    def parallel(self, count: int) -> list["SelfTrainingEnv"]:
        """`count` environments, starting with this one. The budget counts the steps of all."""
        return self._provider.envs(count)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, in a matchup with masks."""
        return self._real.mask()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or self._real.env.has_wrapper_attr(name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Also finds the real environment's attributes, such as a goal task's `compute_reward`."""
        return getattr(self, name) if hasattr(self, name) else self._real.env.get_wrapper_attr(name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._over = False
        return self._provider.guarded(self._real.reset), self._real.info

    def step(self, action: Any) -> Step:
        guarded = self._provider.guarded
        guarded(self._provider.before_step)
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before each episode's first step()")
        observation, reward, terminated, truncated = guarded(self._real.step, action)
        self._over = terminated or truncated
        return observation, reward, terminated, truncated, self._real.info
