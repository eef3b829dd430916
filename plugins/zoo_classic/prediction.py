from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from zoo import Form, Predictor, Task, Transition, compiled
from zoo.parts import search_spaces
from zoo.parts.learners import Learner, MonteCarloLearner, TDLearner
from zoo.parts.linear import parameters as p
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for

Alpha = Annotated[p.Alpha, Field(description="Step size. A schedule's visits are to the state.")]
Importance = Annotated[
    Literal["ordinary", "weighted"],
    Field(description="The kind of importance sampling, where another policy acts."),
]


class StateValues(Predictor):
    observation_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.PREDICTION
    learner: Learner  # which a subclass's constructor adds

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        features: p.Features = None,
        initial_value: p.InitialValue = 0.0,
    ) -> None:
        self.v = LinearFunction(task, features, 1, initial_value)
        self.episode = 1

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"features": fit_features(task, given.get("features"), 1)}

    def value(self, observation: Any) -> float:
        return float(self.v.outputs(observation)[0])

    def learn(self, step: Transition) -> None:
        offset = 0.0 if step.ratio == 1 else (1 - step.ratio) * self.value(step.observation)
        if self.learner.add(step, 0, step.ratio, offset):
            bootstrap = 0.0 if step.terminated else self.value(step.next_observation)
            self.learner.learn(step, bootstrap, self.episode)
        if step.terminated or step.truncated:
            self.episode += 1

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.v.arrays()


@compiled
class TDPrediction(StateValues):
    """Estimates a given policy's values by TD(0), n-step TD or TD(λ).

    V(s) ← V(s) + α ρ [r + γ V(s') − V(s)]

    ρ is 1 unless another policy acts. Sutton and Barto (2018), sections 6.1, 7.1, 7.4 and 12.2.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: Alpha = p.FALLING_ALPHA,
        n_steps: p.NSteps = 1,
        trace_decay: p.TraceDecay = 0.0,
        traces: p.Traces = "replacing",
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, **parameters)
        self.learner = TDLearner(
            task,
            self.v,
            alpha=alpha,
            gamma=task.discount,
            n_steps=n_steps,
            trace_decay=trace_decay,
            traces=traces,
            of_states=True,
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        p.check_td(given)
        return super().configure(task, given)


@compiled
class MonteCarloPrediction(StateValues):
    """Estimates a given policy's values from whole returns.

    V(s) ← V(s) + α [G − V(s)]

    The default α of 1/visits makes V their average. Sutton and Barto (2018), sections 5.1 and 5.5.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: Alpha = p.SAMPLE_AVERAGES,
        first_visit: p.FirstVisit = True,
        importance: Importance = "weighted",
        **parameters: Any,
    ) -> None:
        super().__init__(task, rng, **parameters)
        self.learner = MonteCarloLearner(
            task,
            self.v,
            alpha=alpha,
            gamma=task.discount,
            n_steps=None,
            first_visit=first_visit,
            weighted=importance == "weighted",
            of_states=True,
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        return defaults | p.monte_carlo_defaults(defaults["features"], given)
