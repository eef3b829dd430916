"""PyTorch and Stable-Baselines3 take seconds to import, so only a run imports them."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo import Form, SelfTrainingAgent, Task
from zoo.parts import parameters as p


class SB3DQN(SelfTrainingAgent):
    """Stable-Baselines3's DQN, with defaults that fit the budget.

    Its own defaults suit millions of steps; `preset: sb3` brings them back.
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
    ) -> None:
        from stable_baselines3 import DQN
        from stable_baselines3.common.logger import Logger

        spaces_only: gymnasium.Env[Any, Any] = gymnasium.Env()  # `train` brings the real one
        spaces_only.observation_space = task.observation_space
        spaces_only.action_space = task.action_space
        self.steps = task.steps
        self.model = DQN(
            "MlpPolicy",
            spaces_only,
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
            policy_kwargs={"net_arch": list(net_arch)},
            seed=int(rng.integers(2**32)),
            device="cpu",
        )
        self.model.set_logger(Logger(None, []))  # the default leaves a temporary folder behind

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(p.SB3_DEFAULTS) if given.get("preset") else p.fitted_to_budget(task)

    def train(self, env: gymnasium.Env[Any, Any]) -> None:
        self.model.set_env(env)
        # ε follows the host's budget, which may be counted in episodes.
        epsilon = self.model.exploration_schedule
        self.model.exploration_schedule = lambda _: epsilon(1 - env.get_wrapper_attr("progress"))
        self.model.learn(self.steps, log_interval=self.steps + 1)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        import torch

        with torch.inference_mode():
            values = self.model.q_net(torch.as_tensor(observation)[None])[0].numpy()
        best = values == values.max()
        return np.asarray(best / np.count_nonzero(best))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: tensor.numpy() for name, tensor in self.model.q_net.state_dict().items()}
