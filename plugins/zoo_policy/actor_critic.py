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
    Normalise,
    PolicyGradient,
)

NSteps = Annotated[p.NSteps, Field(description="Steps between updates; 1 is the one-step method.")]
Lambda = Annotated[p.TraceDecay, Field(description="λ, for the returns within those steps.")]


@compiled
class ActorCritic(PolicyGradient):
    """Policy gradient with a critic that bootstraps, so that it learns within an episode.

    After every n steps, for each with λ-return G and A = G − V(s):

    θ ← θ + α A ∇ ln π(a | s)
    V(s) ← V(s) + α' A

    Sutton and Barto (2018), section 13.5; A is the advantage estimate of Schulman et al. (2016).
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: Alpha = 0.1,
        critic_alpha: CriticAlpha = 0.2,
        gamma: p.Gamma = 0.99,
        n_steps: NSteps = 32,
        trace_decay: Lambda = 0.8,
        normalise: Normalise = True,
        features: p.Features = None,
        net_arch: NetArch = None,
        deterministic: Deterministic = None,
    ) -> None:
        super().__init__(
            task,
            rng,
            alpha=alpha,
            critic_alpha=critic_alpha,
            gamma=gamma,
            n_steps=n_steps,
            trace_decay=trace_decay,
            normalise=normalise,
            features=features,
            net_arch=net_arch,
        )

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().configure(task, given)
        if defaults["features"] is None:
            return defaults | {"alpha": 5e-4, "critic_alpha": 5e-3}
        return defaults | {"alpha": 0.03} if task.action_space.shape else defaults
