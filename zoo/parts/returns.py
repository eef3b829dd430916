"""Recent steps, and the n-step, λ and Monte Carlo returns over them."""

from typing import Any

import numpy as np

from zoo.interface.agent import Task, Transition
from zoo.interface.decorators import compiled
from zoo.parts.nn.inputs import inputs_for


@compiled
class Trajectory:
    """Up to `capacity` steps of the current episode that still wait for their returns.

    Each step says how its return G passes to the step before: as `offset + carry × G`. A carry of 1
    gives the plain sum of rewards. A carry of λ with the offset (1 − λ) V gives the λ-return, and a
    target policy's probability or an importance ratio in place of λ gives off-policy returns.
    """

    def __init__(self, task: Task, capacity: int | None, gamma: float) -> None:
        self.capacity = min(capacity or task.steps, task.max_episode_steps, task.steps)
        self.gamma = float(gamma)
        self.inputs = inputs_for(task)
        self.observations = self.inputs.storage(self.capacity)
        self.columns = np.zeros(self.capacity, np.int64)  # the output that each step will update
        self.rewards, self.carries, self.offsets, self.returns = np.zeros((4, self.capacity))
        self.length = 0

    def add(self, step: Transition, column: int, carry: float, offset: float) -> bool:
        """Keep a step, and say whether returns are due: the episode is over or this is full."""
        self.put(self.length, step.observation, column, step.reward, carry, offset)
        self.length += 1
        return step.terminated or step.truncated or self.length == self.capacity

    def put(
        self, t: int, observation: Any, column: int, reward: float, carry: float, offset: float
    ) -> None:
        self.inputs.store(self.observations, t, observation)
        self.columns[t], self.rewards[t] = column, reward
        self.carries[t], self.offsets[t] = carry, offset

    def passed_on(self, t: int) -> float:
        return float(self.offsets[t] + self.carries[t] * self.returns[t])

    def compute_returns(self, bootstrap: float) -> None:
        """Set each step's return, given the value of all that follows the last."""
        following = bootstrap
        for t in range(self.length - 1, -1, -1):
            self.returns[t] = self.rewards[t] + self.gamma * following
            following = self.passed_on(t)

    def forget(self, steps: int) -> None:
        """Drop the oldest steps."""
        for t in range(steps, self.length):
            kept = (self.columns[t], self.rewards[t], self.carries[t], self.offsets[t])
            self.put(t - steps, self.observations[t], *kept)
        self.length -= steps
