from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from zoo import Task, compiled
from zoo.parts.linear import parameters as p
from zoo_policy.policy_gradient_agent import (
    Alpha,
    CriticAlpha,
    Deterministic,
    NetArch,
    PolicyGradient,
)

BaselineAlpha = Annotated[
    CriticAlpha, Field(description="The baseline's step size; at 0 it learns nothing.")
]
Shrink = Annotated[
    bool,
    Field(description="Divide advantages by their recent root mean square, if that is over 1."),
]


@compiled
class Reinforce(PolicyGradient):
    """Monte Carlo policy gradient with a learned baseline.

    After each episode, for each step t with return G and δ = G − V(s):

    θ ← θ + α γᵗ δ ∇ ln π(a | s)
    V(s) ← V(s) + α' δ

    It can deploy the distribution that it learned, and so be right where only chance is.
    Williams (1992); Sutton and Barto (2018), section 13.4.
    """

    smallest_scale = 1.0  # so that with returns of about 1 it is the textbook's algorithm

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: Alpha = 0.3,
        baseline_alpha: BaselineAlpha = 0.1,
        gamma: p.Gamma = 1.0,
        normalise: Shrink = True,
        features: p.Features = None,
        net_arch: NetArch = None,
        deterministic: Deterministic = None,
    ) -> None:
        super().__init__(
            task,
            rng,
            alpha=alpha,
            critic_alpha=baseline_alpha,
            gamma=gamma,
            n_steps=None,
            trace_decay=1.0,
            normalise=normalise,
            features=features,
            net_arch=net_arch,
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        # Past tables, episodes often run to their limit, where an undiscounted baseline drifts.
        if defaults["features"] is None:
            return defaults | {"gamma": 0.99, "alpha": 1e-3, "baseline_alpha": 1e-2}
        if defaults["features"].kind != "table" or task.action_space.shape:
            return defaults | {
                "gamma": 0.99,
                "alpha": 0.01 if task.action_space.shape else 0.05,
            }
        return defaults

    def emphasis(self, t: int) -> float:
        return 1.0 if self.steps.gamma == 1 else float(self.steps.gamma ** float(t))
