from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo import Task, compiled
from zoo.parts.linear.parameters import FeatureChoice, Gamma
from zoo_policy import parameters as p
from zoo_policy.policy_gradient_agent import PolicyGradientAgent


@compiled
class ActorCritic(PolicyGradientAgent):
    """Policy gradient with a critic that bootstraps, so that it learns within an episode.

    After every n steps, for each with λ-return G and A = G − V(s):

    θ ← θ + α A ∇ ln π(a | s)
    V(s) ← V(s) + α' A

    Sutton and Barto (2018), section 13.5; A is the advantage estimate of Schulman et al. (2016).
    """

    def update(self, t: int, state: Any, reward: float, next_value: float) -> None:
        target = reward + self.gamma * next_value  # the λ-return; with one step, r + γ V(s')
        value = self.value(state)
        td_error = target - value
        alpha, critic_alpha = self.step_sizes(state)
        self.critic.ascend(state, self.one, td_error, critic_alpha)
        self.gauges.add(td_error, value)

        advantage = self.normalised(td_error)
        grad_log_pi = self.policy.gradient(self.actor.values(state), t, advantage)
        self.actor.ascend(state, grad_log_pi, advantage, alpha)

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = 0.1,
        critic_alpha: p.CriticAlpha = 0.2,
        gamma: Gamma = 0.99,
        n_steps: p.NSteps = 32,
        trace_decay: p.Lambda = 0.8,
        normalise: p.Normalise = True,
        features: FeatureChoice = None,
        net_arch: p.NetArch = None,
        deterministic: p.Deterministic = None,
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
