from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Form, Predictor, Task, Transition, compiled
from zoo.parts import search_spaces
from zoo.parts.gauges import UpdateGauges
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.off_policy import ImportanceSampling
from zoo.parts.returns import FirstVisits, Trajectory
from zoo.parts.schedules import Rate


@compiled
class MonteCarloPrediction(Predictor):
    """Estimates a given policy's values from whole returns.

    V(s) ← V(s) + α [G − V(s)]

    The default α of 1/visits makes V their average. Sutton and Barto (2018), sections 5.1 and 5.5.
    """

    observation_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.PREDICTION
    first_visits: FirstVisits | None = None

    def update_step(self, t: int, progress: float) -> None:
        state = self.steps.observations[t]
        if self.first_visits is not None and self.first_visits.is_repeat(
            self.v.index(state), 0, self.episode
        ):
            return
        # Unless another policy acts, the target is the return and the weight is 1.
        target, weight = self.importance.target_and_weight(self.steps.returns[t], t)
        if weight > 0:
            value = self.value(state)
            error = target - value
            alpha = self.alpha_schedule.at(progress, self.v.visit(state, 0, weight), self.episode)
            self.v.add(state, 0, min(weight * alpha, 1.0) * error)
            self.gauges.add(error, value)

    def learn(self, step: Transition) -> None:
        steps = self.steps
        self.importance.set(steps.length, step.ratio)
        if steps.add(step, 0, 1.0, 0.0):
            steps.compute_returns(0.0 if step.terminated else self.value(step.next_observation))
            self.importance.multiply(steps.length)
            for t in range(steps.length):
                self.update_step(t, step.progress)
            steps.drop(steps.length)
        if step.terminated or step.truncated:
            self.episode += 1

    def value(self, observation: Any) -> float:
        return self.v.value(observation, 0)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.v.arrays()

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.StateAlpha = p.SAMPLE_AVERAGES,
        first_visit: p.FirstVisit = True,
        importance: p.Importance = "weighted",
        features: p.FeatureChoice = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        self.v = LinearFunction(task, features, 1, initial_value)
        self.steps = Trajectory(task, None, task.discount)
        self.importance = ImportanceSampling(importance, self.steps.capacity)
        if first_visit:
            self.first_visits = FirstVisits(self.v.weights.shape)
        self.alpha_schedule, self.episode = Rate(alpha), 1
        self.gauges = UpdateGauges("mean_v")

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        features = fit_features(task, given.get("features"), 1)
        return {"features": features} | p.monte_carlo_defaults(features, given)
