"""An episode's recent steps, and the n-step, λ and Monte Carlo returns over them."""

from typing import Any

import numpy as np

from zoo.interface.agent import Task, Transition
from zoo.interface.decorators import compiled
from zoo.parts.nn.inputs import inputs_for


@compiled
class Trajectory:
    """Up to `capacity` steps of the current episode, whose returns are not yet known.

    Each step has a weight c and a value V of its state, and the returns are

        G[t] = reward[t] + γ next_value[t],  next_value[t] = c[t+1] G[t+1] + (1 − c[t+1]) V[t+1]

    c = 1 gives the discounted sum of rewards, and c = λ the λ-return. A target policy's probability
    or an importance ratio as c gives an off-policy return.
    """

    def __init__(self, task: Task, capacity: int | None, gamma: float) -> None:
        self.capacity = min(capacity or task.steps, task.max_episode_steps, task.steps)
        self.gamma = float(gamma)
        self.inputs = inputs_for(task)
        self.observations = self.inputs.storage(self.capacity)
        self.actions = np.zeros(self.capacity, np.int64)
        self.rewards, self.weights, self.values = np.zeros((3, self.capacity))
        self.next_values, self.returns = np.zeros((2, self.capacity))
        self.length = 0

    def add(self, step: Transition, action: int, weight: float, value: float) -> bool:
        """Keep a step, and say whether to learn now: the episode is over, or this is full."""
        self.put(self.length, step.observation, action, step.reward, weight, value)
        self.length += 1
        return step.terminated or step.truncated or self.length == self.capacity

    def put(
        self, t: int, observation: Any, action: int, reward: float, weight: float, value: float
    ) -> None:
        self.inputs.store(self.observations, t, observation)
        self.actions[t], self.rewards[t] = action, reward
        self.weights[t], self.values[t] = weight, value

    def compute_returns(self, next_value: float) -> None:
        """Fill in `returns` and `next_values`, given the value of the state after the last step."""
        for t in range(self.length - 1, -1, -1):
            self.next_values[t] = next_value
            self.returns[t] = self.rewards[t] + self.gamma * next_value
            next_value = self.weights[t] * self.returns[t] + (1 - self.weights[t]) * self.values[t]

    def drop(self, steps: int) -> None:
        """Drop that many of the oldest steps."""
        for t in range(steps, self.length):
            kept = (self.actions[t], self.rewards[t], self.weights[t], self.values[t])
            self.put(t - steps, self.observations[t], *kept)
        self.length -= steps


@compiled
class FirstVisits:
    """Tells the first visit to a state and action in an episode from the later ones."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.last_episode = np.zeros(shape, np.int64)

    def is_repeat(self, state: int, action: int, episode: int) -> bool:
        """This also records the visit. Episodes count from 1."""
        repeated = self.last_episode[state, action] == episode
        self.last_episode[state, action] = episode
        return bool(repeated)
