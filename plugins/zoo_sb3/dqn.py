from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo import Task
from zoo.parts import deep_parameters as p
from zoo.parts import search_spaces
from zoo.parts.exploration import greedy_probabilities
from zoo.parts.footprint import observation_bytes, require_buffer, require_network
from zoo.parts.frames import sees_images
from zoo.parts.parameters import Gamma, NSteps, variants_defaults, without
from zoo_sb3.baseline import Baseline


class SB3DQN(Baseline):
    """Stable-Baselines3's DQN, with defaults that fit the budget.

    Its own defaults suit millions of steps; `preset: sb3` brings them back.
    """

    search_space = search_spaces.DEEP_Q

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: p.Preset = None,
        learning_rate: p.LearningRate = 7e-3,
        learning_rate_decay: p.LearningRateDecay = 1.0,
        buffer_size: p.BufferSize = 100_000,
        learning_starts: p.LearningStarts = 1000,
        batch_size: p.BatchSize = 64,
        gamma: Gamma = 0.99,
        tau: p.Tau = 1.0,
        train_freq: p.TrainFreq = 4,
        gradient_steps: p.GradientSteps = 1,
        n_steps: NSteps = 2,
        target_update_interval: p.TargetUpdateInterval = 400,
        exploration_fraction: p.ExplorationFraction = 0.6,
        exploration_initial_eps: p.ExplorationInitialEps = 1.0,
        exploration_final_eps: p.ExplorationFinalEps = 0.05,
        max_grad_norm: p.MaxGradNorm = 10.0,
        net_arch: p.NetArch = (64, 64),
    ) -> None:
        self.learning_rate, self.decay = learning_rate, learning_rate_decay
        self.build(
            "DQN",
            task,
            rng,
            net_arch,
            learning_rate=learning_rate,
            buffer_size=min(buffer_size, task.steps + 1),
            learning_starts=learning_starts,
            batch_size=batch_size,
            gamma=gamma,
            tau=tau,
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            n_steps=n_steps,
            target_update_interval=target_update_interval,
            exploration_fraction=exploration_fraction,
            exploration_initial_eps=exploration_initial_eps,
            exploration_final_eps=exploration_final_eps,
            max_grad_norm=max_grad_norm,
        )

    def train(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        def schedule(_: float) -> float:  # by the host's budget, which may be counted in episodes
            return float(self.learning_rate * (1 - self.decay * env.get_wrapper_attr("progress")))

        self.model.lr_schedule = schedule
        super().train(env, **options)

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        given = {**variants_defaults(cls, SB3DQN), **given}
        fitted = without(p.q_learning_defaults(task, given), given)
        params = {**p.declared_defaults(cls), **fitted, **given}
        step_bytes = 2 * observation_bytes(task) + 20  # the action, the reward and two flags
        require_buffer(min(params["buffer_size"], task.steps + 1), step_bytes, "buffer_size")
        require_network(task, params["net_arch"], cnn=sees_images(task), rows=params["batch_size"])
        return fitted

    def deployed(self) -> Any:
        return self.model.q_net

    def layers(self) -> Iterable[Any]:
        return list(self.model.q_net.q_net)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        if self.shortcut:
            return greedy_probabilities(self.shortcut.outputs(observation).tolist())
        return greedy_probabilities(self.evaluate(self.model.q_net, observation)[0].numpy())

    def batch_probabilities(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        if not self.shortcut:
            return np.array(list(map(self.probabilities, observations)))
        values = self.shortcut.outputs(observations)
        best = values == values.max(axis=1, keepdims=True)
        return np.asarray(best / best.sum(axis=1, keepdims=True))
