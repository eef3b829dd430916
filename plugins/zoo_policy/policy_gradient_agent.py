"""What policy-gradient agents share: an actor, a critic, and the timing of their updates."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import Agent, Form, Task, Transition, Unsuitable
from zoo.parts import search_spaces
from zoo.parts.action_distributions import distribution_for, n_outputs
from zoo.parts.gauges import UpdateGauges
from zoo.parts.linear.feature_settings import Features
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.memory_needs import require_memory
from zoo.parts.nn.function import NeuralFunction
from zoo.parts.nn.inputs import inputs_for
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate, Schedule

WINDOW = 1000  # steps, over which advantages are normalised


class PolicyGradientAgent(Agent):
    """An actor π and a critic V, both linear in features or both MLPs.

    It collects `n_steps` steps, or an episode, and then calls `update` for each in turn.
    """

    observation_forms = (Form.INDEX, Form.VECTOR)
    action_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.POLICY_GRADIENTS
    has_mode = True
    smallest_scale = 1e-8  # the least that `normalised` divides by

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        alpha: float | Schedule,
        critic_alpha: float | Schedule,
        gamma: float,
        n_steps: int | None,
        trace_decay: float,
        normalise: bool,
        features: Features | None,
        net_arch: tuple[int, ...] | None,
    ) -> None:
        self.rng, self.trace_decay, self.normalise = rng, float(trace_decay), normalise
        self.alpha_schedule, self.critic_alpha_schedule = Rate(alpha), Rate(critic_alpha)
        self.actor, self.critic = (
            LinearFunction(task, features, outputs)
            if net_arch is None
            else NeuralFunction(task, net_arch, outputs, rng)
            for outputs in (n_outputs(task), 1)
        )
        self.steps = Trajectory(task, n_steps, gamma)
        self.policy = distribution_for(task, self.steps.capacity)
        self.gamma, self.progress, self.episode = float(gamma), 0.0, 1
        self.one = np.ones(1)  # the gradient of V with respect to the critic's output
        self.n_advantages, self.mean_square = 0, 0.0
        self.gauges = UpdateGauges("mean_v")

    @classmethod
    def observation_forms_for(cls, given: Mapping[str, Any]) -> tuple[Form, ...]:
        return forms_for(given) if given.get("net_arch") is None else (Form.VECTOR, Form.INDEX)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        outputs = n_outputs(task) + 1
        if given.get("net_arch") is None:
            return {"features": fit_features(task, given.get("features"), outputs)}
        if given.get("features") is not None:
            raise Unsuitable("give 'features' or 'net_arch', not both")
        sizes = itertools.pairwise([inputs_for(task).size, *given["net_arch"], outputs])
        weights = 2 * sum(n_in * n_out for n_in, n_out in sizes)
        require_memory(
            20 * weights, f"an actor and critic of {weights:,} weights", "Narrow 'net_arch'"
        )
        return {"features": None}

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.policy.allow(mask)

    def act(self, observation: Any) -> Any:
        action = self.decide(observation, self.rng)
        self.policy.remember(self.steps.length, action)
        return action

    def value(self, observation: Any) -> float:
        return self.critic.value(observation, 0)

    def learn(self, step: Transition) -> None:
        self.progress, steps = step.progress, self.steps
        value = self.value(step.observation) if self.trace_decay < 1 else 0.0
        if steps.add(step, 0, self.trace_decay, value):
            steps.compute_returns(0.0 if step.terminated else self.value(step.next_observation))
            for t in range(steps.length):
                self.update(t, steps.observations[t], steps.rewards[t], steps.next_values[t])
            self.actor.commit()
            self.critic.commit()
            steps.drop(steps.length)
        if step.terminated or step.truncated:
            self.episode += 1

    def update(self, t: int, state: Any, reward: float, next_value: float) -> None:
        """Learn from the collected step `t`. `next_value` is the λ-return after its reward."""
        raise NotImplementedError

    def step_sizes(self, state: Any) -> tuple[float, float]:
        """The actor's and the critic's, for one update, which counts as a visit to the state."""
        now = (self.progress, self.critic.visit(state, 0, 1.0), self.episode)
        return self.alpha_schedule.at(*now), self.critic_alpha_schedule.at(*now)

    def normalised(self, advantage: float) -> float:
        if not self.normalise:
            return advantage
        self.n_advantages = min(self.n_advantages + 1, WINDOW)
        self.mean_square += (advantage * advantage - self.mean_square) / self.n_advantages
        return advantage / max(math.sqrt(self.mean_square), self.smallest_scale)

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        return self.policy.draw(self.actor.values(observation), rng, self.use_mode)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return self.policy.deployed(self.actor.values(observation), self.use_mode)

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = {"actor": self.actor, "critic": self.critic}
        return {f"{n}.{k}": a for n, part in parts.items() for k, a in part.arrays().items()}
