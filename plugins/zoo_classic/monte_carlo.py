from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo import Task, Transition, compiled
from zoo.parts.exploration import maximum
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import fit_features
from zoo.parts.off_policy import ImportanceRatio, ImportanceSampling
from zoo.parts.returns import FirstVisits, Trajectory
from zoo_classic.action_value_agent import ActionValueAgent


@compiled
class MonteCarlo(ActionValueAgent):
    """Monte Carlo control, which learns from whole returns after each episode.

    Q(s, a) ← Q(s, a) + α [G − Q(s, a)]

    An α of 1/visits makes Q the average of the returns. The default falls more slowly, so that it
    forgets those of earlier, worse policies. Only a truncated return is completed with an estimate.
    Sutton and Barto (2018), sections 5.4, 5.7 and 9.3.
    """

    first_visits: FirstVisits | None = None
    importance: ImportanceSampling | None = None

    def update_step(self, t: int) -> None:
        state, action = self.steps.observations[t], self.steps.actions[t]
        if self.first_visits is not None and self.first_visits.is_repeat(
            self.q.index(state), action, self.episode
        ):
            return
        target, weight = self.steps.returns[t], 1.0
        if self.importance is not None:  # Q(s, a) is given its own action, so from t + 1
            target, weight = self.importance.target_and_weight(target, t + 1)
        if weight > 0:
            value = self.q.value(state, action)
            error = target - value
            alpha = min(weight * self.step_size(state, action, weight), 1.0)
            self.q.add(state, action, alpha * error)
            self.gauges.add(error, value)

    def learn(self, step: Transition) -> None:
        self.progress, steps = step.progress, self.steps
        if self.importance is not None:
            self.importance.set(steps.length, self.action_weight)
        if steps.add(step, step.action, 1.0, 0.0):
            steps.compute_returns(self.next_value(step))
            if self.importance is not None:
                self.importance.multiply(steps.length)
            for t in range(steps.length):
                self.update_step(t)
            steps.drop(steps.length)
        if step.terminated or step.truncated:
            self.episode += 1

    def bootstrap(self, next_state: Any) -> float:
        """The value that completes a truncated return."""
        if self.importance is not None:
            return maximum(self.action_values(next_state))
        return self.behaviour_policy(next_state).expected_value(self.action_values(next_state))

    def weigh_action(self, state: Any, action: int) -> None:
        if self.correction is not None:
            values = self.action_values(state)
            self.action_weight = self.correction.weight(values, action, self.policy)

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = p.RECENT_AVERAGES,
        gamma: p.Gamma = 0.99,
        epsilon: p.Epsilon = p.MONTE_CARLO_EPSILON,
        first_visit: p.FirstVisit = True,
        off_policy: p.OffPolicy = None,
        n_steps: p.Horizon = None,
        features: p.FeatureChoice = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        super().__init__(
            task,
            rng,
            alpha=alpha,
            gamma=gamma,
            epsilon=epsilon,
            features=features,
            initial_value=initial_value,
        )
        self.steps = Trajectory(task, n_steps, gamma)
        if first_visit:
            self.first_visits = FirstVisits(self.q.weights.shape)
        if off_policy:
            self.correction = ImportanceRatio()
            self.importance = ImportanceSampling(off_policy, self.steps.capacity)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        features = fit_features(task, given.get("features"), task.n_actions)
        defaults: dict[str, Any] = {"features": features}
        if features.kind != "table":
            defaults["epsilon"] = p.FEATURES_EPSILON
        if given.get("off_policy"):  # importance sampling is defined on plain averages
            defaults["alpha"] = p.SAMPLE_AVERAGES
        return defaults | p.monte_carlo_defaults(features, given)
