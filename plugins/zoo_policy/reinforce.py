from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo import Task, compiled
from zoo.parts.linear.parameters import FeatureChoice, Gamma
from zoo_policy import parameters as p
from zoo_policy.policy_gradient_agent import PolicyGradientAgent


@compiled
class Reinforce(PolicyGradientAgent):
    """Monte Carlo policy gradient with a learned baseline.

    After each episode, for each step t with return G and δ = G − V(s):

    θ ← θ + α γᵗ δ ∇ ln π(a | s)
    V(s) ← V(s) + α' δ

    It can deploy the distribution that it learned, for tasks whose best policy is stochastic.
    Williams (1992); Sutton and Barto (2018), section 13.4.
    """

    smallest_scale = 1.0  # so that with returns of about 1 it is the textbook's algorithm

    def update(self, t: int, state: Any, reward: float, next_value: float) -> None:
        target = reward + self.gamma * next_value  # G, as `next_value` is the next step's return
        baseline = self.value(state)
        delta = target - baseline
        alpha, baseline_alpha = self.step_sizes(state)
        self.critic.ascend(state, self.one, delta, baseline_alpha)
        self.gauges.add(delta, baseline)

        discount = 1.0 if self.gamma == 1 else self.gamma ** float(t)
        advantage = discount * self.normalised(delta)
        grad_log_pi = self.policy.gradient(self.actor.values(state), t, advantage)
        self.actor.ascend(state, grad_log_pi, advantage, alpha)

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: p.Alpha = 0.3,
        baseline_alpha: p.BaselineAlpha = 0.1,
        gamma: Gamma = 1.0,
        normalise: p.ScaleDown = True,
        features: FeatureChoice = None,
        net_arch: p.NetArch = None,
        deterministic: p.Deterministic = None,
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
        # With no table, episodes often run to their limit, where an undiscounted baseline drifts.
        if defaults["features"] is None:
            return defaults | {"gamma": 0.99, "alpha": 1e-3, "baseline_alpha": 1e-2}
        if defaults["features"].kind != "table" or task.action_space.shape:
            return defaults | {
                "gamma": 0.99,
                "alpha": 0.01 if task.action_space.shape else 0.05,
            }
        return defaults
