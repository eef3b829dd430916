from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Form, Predictor, Task, Transition, compiled
from zoo.parts import search_spaces
from zoo.parts.gauges import UpdateGauges
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.linear.traces import Traces
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate


@compiled
class TDPrediction(Predictor):
    """Estimates a given policy's values by TD(0), n-step TD or TD(λ).

    V(s) ← V(s) + α ρ [r + γ V(s') − V(s)]

    ρ is 1 unless another policy acts. Sutton and Barto (2018), sections 6.1, 7.1, 7.4 and 12.2.
    """

    observation_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.PREDICTION
    n_step: Trajectory | None = None

    def update(
        self, state: Any, reward: float, next_value: float, rho: float, old_value: float
    ) -> None:
        """`old_value` is V(s) when the step was taken: the control variate of section 7.4."""
        target = rho * (reward + self.gamma * next_value) + (1 - rho) * old_value
        value = self.value(state)
        td_error = target - value
        alpha = self.alpha_schedule.at(self.progress, self.v.visit(state, 0, 1.0), self.episode)
        self.v.add(state, 0, alpha * td_error)
        self.gauges.add(td_error, value)

    def learn(self, step: Transition) -> None:
        self.progress, rho, ended = step.progress, step.ratio, step.terminated or step.truncated
        if self.v.traces is not None:  # z ← ρ (γ λ z + φ), so the target needs no ρ
            self.v.traces.decay(rho)
            self.v.traces.increment, rho = rho, 1.0
        old_value = 0.0 if rho == 1 else self.value(step.observation)
        next_value = 0.0 if step.terminated else self.value(step.next_observation)
        if self.n_step is None:
            self.update(step.observation, step.reward, next_value, rho, old_value)
        elif self.n_step.add(step, 0, rho, old_value):
            steps = self.n_step
            steps.compute_returns(next_value)
            complete = steps.length if ended else 1
            for t in range(complete):
                state, rho, old_value = steps.observations[t], steps.weights[t], steps.values[t]
                self.update(state, steps.rewards[t], steps.next_values[t], rho, old_value)
            steps.drop(complete)
        if ended:
            self.episode += 1
            if self.v.traces is not None:
                self.v.traces.decay(0.0)

    def value(self, observation: Any) -> float:
        return self.v.value(observation, 0)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.v.arrays()

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.StateAlpha = p.FALLING_ALPHA,
        n_steps: p.NSteps = 1,
        trace_decay: p.TraceDecay = 0.0,
        traces: p.TraceKind = "replacing",
        features: p.FeatureChoice = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        self.v, self.gamma = LinearFunction(task, features, 1, initial_value), float(task.discount)
        if trace_decay > 0:
            self.v.traces = Traces(self.v.weights, self.gamma * trace_decay, traces)
        if n_steps > 1:
            self.n_step = Trajectory(task, n_steps, self.gamma)
        self.alpha_schedule, self.progress, self.episode = Rate(alpha), 0.0, 1
        self.gauges = UpdateGauges("mean_v")

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"features": fit_features(task, given.get("features"), 1)}

    @classmethod
    def check_parameters_for(cls, task: Task, params: Mapping[str, Any]) -> None:
        p.check_td(params)
