from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from zoo import Task, compiled
from zoo.parts.exploration import greedy_chance, maximum
from zoo.parts.learners import MonteCarloLearner
from zoo.parts.linear import parameters as p
from zoo.parts.schedules import Schedule
from zoo_classic.action_value_agent import FEATURES_EPSILON, ActionValueAgent

OffPolicy = Annotated[
    Literal["ordinary", "weighted"] | None,
    Field(description="Learn the greedy policy's values, by this kind of importance sampling."),
]
RECENT_AVERAGES = Schedule(decay="visits", power=0.6)
EPSILON = Schedule(start=0.5, end=0.05)


@compiled
class MonteCarlo(ActionValueAgent):
    """Monte Carlo control, which learns from whole returns after each episode.

    Q(s, a) ← Q(s, a) + α [G − Q(s, a)]

    An α of 1/visits makes Q the average of the returns. The default falls more slowly, so that it
    forgets those of earlier, worse policies. Only a truncated return is completed with an estimate.
    Sutton and Barto (2018), sections 5.4, 5.7 and 9.3.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = RECENT_AVERAGES,
        gamma: p.Gamma = 0.99,
        epsilon: p.Epsilon = EPSILON,
        first_visit: p.FirstVisit = True,
        off_policy: OffPolicy = None,
        n_steps: p.Horizon = None,
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, epsilon=epsilon, **parameters)
        self.off_policy = off_policy is not None
        self.learner = MonteCarloLearner(
            task,
            self.q,
            alpha=alpha,
            gamma=gamma,
            n_steps=n_steps,
            first_visit=first_visit,
            weighted=off_policy == "weighted",
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"].kind != "table":
            defaults["epsilon"] = FEATURES_EPSILON
        if given.get("off_policy"):  # importance sampling is defined on plain averages
            defaults["alpha"] = p.SAMPLE_AVERAGES
        return defaults | p.monte_carlo_defaults(defaults["features"], given)

    def weigh(self, observation: Any, action: int) -> None:
        if self.off_policy:
            chance = greedy_chance(self.action_values(observation), action)
            self.carry = chance / self.behaviour_chance(chance)

    def bootstrap(self, observation: Any) -> float:
        if self.off_policy:
            return maximum(self.action_values(observation))
        return self.behaviour_value(observation)
