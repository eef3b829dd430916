from typing import Annotated, Any

import numpy as np
from pydantic import Field

from zoo import Task, compiled
from zoo.parts import parameters as p
from zoo.parts.exploration import epsilon_greedy_value
from zoo.parts.schedules import Schedule
from zoo.parts.tabular import TemporalDifference

SAMPLE_AVERAGES = Schedule(decay="visits")

FirstVisit = Annotated[
    bool, Field(description="Count only an episode's first visit to each state and action.")
]
Horizon = Annotated[
    p.Count | None, Field(description="Also learn, bootstrapping, after this many steps.")
]


@compiled
class MonteCarlo(TemporalDifference):
    """On-policy Monte Carlo control, which learns from whole returns after each episode.

    Q(s, a) ← Q(s, a) + α [G − Q(s, a)]

    The default α of 1/visits makes Q the average of the returns; a number is a constant step.
    Only a truncated return is completed with an estimate. Sutton and Barto (2018), section 5.4.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = SAMPLE_AVERAGES,
        first_visit: FirstVisit = True,
        n_steps: Horizon = None,
        **parameters: Any,
    ) -> None:
        n_steps = n_steps or task.max_episode_steps
        super().__init__(task, rng, alpha=alpha, n_steps=n_steps, **parameters)
        self.first_visit = first_visit
        self.last_seen = np.zeros((task.n_observations, task.n_actions), np.int64)  # in episode

    def bootstrap(self, state: int) -> float:
        return epsilon_greedy_value(self.action_values(state), self.exploration(state))

    def consume(self, ended: bool) -> None:
        steps = self.trajectory
        for t in range(steps.length):
            state, action = steps.observations[t], steps.actions[t]
            if not self.first_visit or self.last_seen[state, action] < self.episode:
                self.last_seen[state, action] = self.episode
                self.update(state, action, steps.returns[t])
        steps.forget(steps.length)
