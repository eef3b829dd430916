"""What policy-gradient agents share: an actor, a critic, and steps along the advantage."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from zoo import Agent, Form, Task, Transition, Unsuitable
from zoo.parts import search_spaces
from zoo.parts.distributions import distribution_for, n_outputs
from zoo.parts.learners import Errors
from zoo.parts.linear import parameters as p
from zoo.parts.linear.feature_settings import Features
from zoo.parts.linear.function import LinearFunction, fit_features, forms_for
from zoo.parts.memory_limit import require_memory
from zoo.parts.nn.function import NeuralFunction
from zoo.parts.nn.inputs import inputs_for
from zoo.parts.returns import Trajectory
from zoo.parts.schedules import Rate, Schedule

Alpha = Annotated[p.Alpha, Field(description="The policy's step size; with net_arch, Adam's.")]
CriticAlpha = Annotated[p.Epsilon, Field(description="The step size of the state values.")]
NetArch = Annotated[
    tuple[Annotated[int, Field(ge=1, le=16_384)], ...] | None,
    Field(description="Widths of hidden layers, for an MLP in place of features."),
]
Normalise = Annotated[
    bool, Field(description="Divide advantages by their recent root mean square.")
]
Deterministic = Annotated[
    bool | None,
    Field(
        description="Deploy the likeliest action, or else draw one; null takes what does better."
    ),
]

RECENT = 1000  # advantages that the normalisation remembers


class PolicyGradient(Agent):
    """When a stretch of steps is complete, each in turn moves the critic and the actor.

    A = G − V(s), V(s) ← V(s) + α' A, θ ← θ + α A ∇ ln π(a | s), where G is the λ-return.
    """

    observation_forms = (Form.INDEX, Form.VECTOR)
    action_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.POLICY_GRADIENTS
    has_mode = True
    smallest_scale = 1e-8  # that advantages are divided by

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
        self.alpha, self.critic_alpha = Rate(alpha), Rate(critic_alpha)
        self.actor, self.critic = (
            LinearFunction(task, features, outputs)
            if net_arch is None
            else NeuralFunction(task, net_arch, outputs, rng)
            for outputs in (n_outputs(task), 1)
        )
        self.steps = Trajectory(task, n_steps, gamma)
        self.policy = distribution_for(task, self.steps.capacity)
        self.upwards, self.errors = np.ones(1), Errors(of_states=True)
        self.episode, self.advantages, self.mean_square = 1, 0, 0.0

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
        return float(self.critic.outputs(observation)[0])

    def learn(self, step: Transition) -> None:
        steps, decay = self.steps, self.trace_decay
        offset = (1 - decay) * self.value(step.observation) if decay < 1 else 0.0
        if steps.add(step, 0, decay, offset):
            steps.compute_returns(0.0 if step.terminated else self.value(step.next_observation))
            for t in range(steps.length):
                self.update(t, step.progress)
            self.actor.commit()
            self.critic.commit()
            steps.forget(steps.length)
        if step.terminated or step.truncated:
            self.episode += 1

    def update(self, t: int, progress: float) -> None:
        observation = self.steps.observations[t]
        advantage = self.errors.between(self.steps.returns[t], self.value(observation))
        now = (progress, self.critic.visit(0, 1.0), self.episode)
        self.critic.ascend(self.upwards, advantage, self.critic_alpha.at(*now))
        advantage = self.scaled(advantage) * self.emphasis(t)
        direction = self.policy.gradient(self.actor.outputs(observation), t, advantage)
        self.actor.ascend(direction, advantage, self.alpha.at(*now))

    def scaled(self, advantage: float) -> float:
        if not self.normalise:
            return advantage
        self.advantages = min(self.advantages + 1, RECENT)
        self.mean_square += (advantage * advantage - self.mean_square) / self.advantages
        return advantage / max(math.sqrt(self.mean_square), self.smallest_scale)

    def emphasis(self, t: int) -> float:
        """How much step `t` of the stretch counts."""
        return 1.0

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        return self.policy.draw(self.actor.outputs(observation), rng, self.use_mode)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return self.policy.deployed(self.actor.outputs(observation), self.use_mode)

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = {"actor": self.actor, "critic": self.critic}
        return {f"{n}.{k}": a for n, part in parts.items() for k, a in part.arrays().items()}
