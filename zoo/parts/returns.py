"""Memories of recent steps, for n-step and Monte Carlo returns over index observations."""

import numpy as np

from zoo.agent import Task, Transition
from zoo.marks import compiled


@compiled
class Trajectory:
    """Up to `capacity` steps of the current episode that still wait for their returns."""

    def __init__(self, task: Task, capacity: int | None, gamma: float) -> None:
        self.capacity = min(capacity or task.steps, task.max_episode_steps, task.steps)
        self.gamma = float(gamma)
        self.observations = np.zeros(self.capacity, np.int64)
        self.actions = np.zeros(self.capacity, np.int64)
        self.rewards = np.zeros(self.capacity)
        self.returns = np.zeros(self.capacity)
        self.length = 0

    def add(self, step: Transition) -> bool:
        """Keep a step, and say whether returns are due: the episode is over or this is full."""
        self.observations[self.length] = step.observation
        self.actions[self.length] = step.action
        self.rewards[self.length] = step.reward
        self.length += 1
        return step.terminated or step.truncated or self.length == self.capacity

    def compute_returns(self, bootstrap: float) -> None:
        """Set each step's discounted return, given the value of all that follows the last."""
        following = bootstrap
        for t in range(self.length - 1, -1, -1):
            following = self.rewards[t] + self.gamma * following
            self.returns[t] = following

    def forget(self, steps: int) -> None:
        """Drop the oldest steps."""
        self.length -= steps
        for t in range(self.length):
            self.observations[t] = self.observations[t + steps]
            self.actions[t] = self.actions[t + steps]
            self.rewards[t] = self.rewards[t + steps]
