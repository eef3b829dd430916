from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from zoo import Agent, Form, Task, Transition, compiled
from zoo.parts import parameters as p
from zoo.parts.exploration import greedy, greedy_probabilities, uniform
from zoo.parts.inputs import inputs_for
from zoo.parts.matrices import Floats, matrix
from zoo.parts.q_network import QNetwork
from zoo.parts.replay import Batch, Replay, Sampler
from zoo.parts.schedules import Rate, Schedule, Share

Double = Annotated[bool, Field(description="The online network picks the next action.")]
Dueling = Annotated[bool, Field(description="Separate outputs for state value and advantages.")]
Per = Annotated[bool, Field(description="Replay steps in proportion to their TD errors.")]
PerAlpha = Annotated[Share, Field(description="The exponent of priorities; 0 is uniform.")]
PerBeta = Annotated[Share, Field(description="The exponent of importance weights; it rises to 1.")]
PerEpsilon = Annotated[p.Positive, Field(description="The constant added to each |TD error|.")]


@compiled
class DQN(Agent):
    """Deep Q-learning with double targets, a dueling network and prioritised replay.

    Minimises the Huber loss of δ = G + γⁿ Q⁻(s', a*) − Q(s, a) over replayed steps, where G sums n
    rewards and Q⁻ is the target network (Mnih et al., 2015). a* maximises Q⁻(s', ·), or with
    `double` Q(s', ·) (van Hasselt et al., 2016).
    """

    observation_forms = (Form.VECTOR, Form.INDEX)

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: p.Preset = None,
        learning_rate: p.LearningRate = 2e-3,
        buffer_size: p.BufferSize = 100_000,
        learning_starts: p.LearningStarts = 1000,
        batch_size: p.BatchSize = 64,
        gamma: p.Gamma = 0.99,
        tau: p.Tau = 1.0,
        train_freq: p.TrainFreq = 4,
        gradient_steps: p.GradientSteps = 1,
        n_steps: p.NSteps = 2,
        target_update_interval: p.TargetUpdateInterval = 200,
        exploration_fraction: p.ExplorationFraction = 0.2,
        exploration_initial_eps: p.ExplorationInitialEps = 1.0,
        exploration_final_eps: p.ExplorationFinalEps = 0.05,
        max_grad_norm: p.MaxGradNorm = 10.0,
        net_arch: p.NetArch = (64, 64),
        double: Double = True,
        dueling: Dueling = True,
        per: Per = True,
        per_alpha: PerAlpha = 0.6,
        per_beta: PerBeta = 0.4,
        per_epsilon: PerEpsilon = 1e-3,
    ) -> None:
        self.rng, self.n_actions, self.double = rng, task.n_actions, double
        self.learning_starts, self.train_freq = learning_starts, train_freq
        self.gradient_steps = train_freq if gradient_steps < 0 else gradient_steps
        self.target_update_interval, self.tau = target_update_interval, float(tau)
        self.epsilon = Rate(
            Schedule(
                start=exploration_initial_eps,
                end=exploration_final_eps,
                fraction=exploration_fraction,
            )
        )
        self.inputs = inputs_for(task)
        self.network = QNetwork(
            [self.inputs.size, *net_arch, task.n_actions],
            rng,
            dueling=dueling,
            batch_size=batch_size,
            learning_rate=learning_rate,
            max_grad_norm=max_grad_norm,
        )
        capacity = min(buffer_size, task.steps)
        self.replay = Replay(self.inputs, capacity, n_steps, gamma)
        self.sampler = Sampler(
            capacity, rng, prioritised=per, exponent=per_alpha, constant=per_epsilon, beta=per_beta
        )
        self.batch = Batch(batch_size, self.inputs.size)
        self.targets, self.td_errors, self.slopes = np.zeros((3, batch_size))
        self.single = matrix(1, self.inputs.size)
        self.steps, self.progress = 0, 0.0

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        if given.get("preset"):
            return {**p.SB3_DEFAULTS, "double": False, "dueling": False, "per": False}
        return p.fitted_to_budget(task)

    def act(self, observation: Any) -> int:
        if self.steps < self.learning_starts or self.rng.random() < self.epsilon.at(self.progress):
            return uniform(self.n_actions, self.rng)
        return greedy(self.action_values(observation), self.rng)

    def learn(self, step: Transition) -> None:
        self.sampler.admit(self.replay.add(step))
        self.steps += 1
        self.progress = step.progress
        if self.steps % self.target_update_interval == 0:
            self.network.update_target(self.tau)
        if self.steps % self.train_freq == 0 and self.steps > self.learning_starts:
            for _ in range(self.gradient_steps):
                self.sampler.choose(self.batch, self.replay.size, self.progress)
                self.replay.fill(self.batch)
                self.backpropagate(self.batch)
                self.network.step()
                self.sampler.reprioritise(self.batch, self.td_errors)

    def backpropagate(self, batch: Batch) -> float:
        """Find a batch's TD errors and the gradient of its loss, and return the loss."""
        self.set_targets(batch)
        values = self.network.values(batch.inputs, batch.size)
        total = 0.0
        for row in range(batch.size):
            self.td_errors[row] = self.targets[row] - values[row, batch.actions[row]]
            loss, slope = self.loss(self.td_errors[row])
            total += batch.weights[row] * loss
            self.slopes[row] = -batch.weights[row] * slope / batch.size
        self.network.backward(batch.inputs, batch.actions, self.slopes)
        return total / batch.size

    def set_targets(self, batch: Batch) -> None:
        values = self.network.target_values(batch.next_inputs, batch.size)
        chooser = self.network.values(batch.next_inputs, batch.size) if self.double else values
        for row in range(batch.size):
            best = greedy(chooser[row, : self.n_actions], self.rng)
            self.targets[row] = batch.returns[row] + batch.discounts[row] * values[row, best]

    def loss(self, td_error: float) -> tuple[float, float]:
        """The Huber loss of one TD error, and its derivative."""
        clipped = min(max(td_error, -1.0), 1.0)
        return clipped * (td_error - clipped / 2), clipped

    def action_values(self, observation: Any) -> Floats:
        self.inputs.write(self.single, 0, observation)
        return self.network.values(self.single, 1)[0, : self.n_actions]

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return greedy_probabilities(self.action_values(observation))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.network.arrays()
