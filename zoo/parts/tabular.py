"""A table of action values, and ε-greedy temporal-difference control over it."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from zoo.agent import Agent, Task, Transition
from zoo.marks import compiled
from zoo.parts import parameters as p
from zoo.parts.exploration import epsilon_greedy, greedy_probabilities
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate, Schedule

FALLING_ALPHA = Schedule(decay="exponential", start=0.5, end=0.02)
FALLING_EPSILON = Schedule(start=1.0, end=0.05, fraction=0.5)


@compiled
class Table:
    """Q(s, a), with a step size that may depend on how often the pair was updated."""

    def __init__(self, task: Task, alpha: float | Schedule, initial_value: float) -> None:
        shape = (task.n_observations, task.n_actions)
        self.values = np.full(shape, initial_value, np.float64)
        self.visits = np.zeros(shape, np.int64)
        self.alpha = Rate(alpha)

    def move(self, state: int, action: int, target: float, progress: float, episode: int) -> None:
        """Q(s, a) ← Q(s, a) + α (target − Q(s, a))"""
        self.visits[state, action] += 1
        alpha = self.alpha.at(progress, self.visits[state, action], episode)
        self.values[state, action] += alpha * (target - self.values[state, action])


class TemporalDifference(Agent):
    """n-step TD control (Sutton and Barto, 2018, section 7.2).

    Q(s, a) moves towards n discounted rewards plus γⁿ times `bootstrap` of the state reached.
    An algorithm is its choice of `bootstrap`.
    """

    learned: ClassVar[tuple[str, ...]] = ("q.values",)

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = FALLING_ALPHA,
        gamma: p.Gamma = 0.99,
        epsilon: p.Epsilon = FALLING_EPSILON,
        n_steps: p.NSteps = 1,
        initial_value: p.InitialValue = 0.0,
        features: p.Features = "table",
    ) -> None:
        self.rng = rng
        self.q = Table(task, alpha, initial_value)
        self.epsilon = Rate(epsilon)
        self.trajectory = Trajectory(task, n_steps, gamma)
        self.visits = np.zeros(task.n_observations, np.int64)
        self.episode, self.progress = 1, 0.0

    def bootstrap(self, state: int) -> float:
        """The estimate of the return that follows a state which is not terminal."""
        raise NotImplementedError

    def action_values(self, state: int) -> NDArray[np.float64]:
        values: NDArray[np.float64] = self.q.values[state]
        return values

    def exploration(self, state: int) -> float:
        """ε for the next action in a state."""
        return self.epsilon.at(self.progress, self.visits[state] + 1, self.episode)

    def explore(self, state: int) -> int:
        epsilon = self.exploration(state)
        self.visits[state] += 1
        return epsilon_greedy(self.action_values(state), epsilon, self.rng)

    def act(self, observation: int) -> int:
        return self.explore(observation)

    def learn(self, step: Transition) -> None:
        self.progress = step.progress
        ended = step.terminated or step.truncated
        if self.trajectory.add(step):
            bootstrap = 0.0 if step.terminated else self.bootstrap(step.next_observation)
            self.trajectory.compute_returns(bootstrap)
            self.consume(ended)
        if ended:
            self.episode += 1
            self.end_episode()

    def consume(self, ended: bool) -> None:
        """Learn from the oldest waiting step or, at the end of an episode, from all of them."""
        steps = self.trajectory
        due = steps.length if ended else 1
        for t in range(due):
            self.update(steps.observations[t], steps.actions[t], steps.returns[t])
        steps.forget(due)

    def update(self, state: int, action: int, target: float) -> None:
        self.q.move(state, action, target, self.progress, self.episode)

    def end_episode(self) -> None:
        pass

    def probabilities(self, observation: int) -> NDArray[np.float64]:
        return greedy_probabilities(self.action_values(observation))
