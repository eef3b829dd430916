"""PyTorch and Stable-Baselines3 take seconds to import, so only a run imports them."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo import Form, SelfTrainingAgent, Task
from zoo.parts.frames import sees_images


class Baseline(SelfTrainingAgent):
    """One of Stable-Baselines3's algorithms, running its own loop on the host's environment."""

    observation_forms = (Form.IMAGE, Form.VECTOR, Form.INDEX)

    def build(
        self,
        algorithm: str,
        task: Task,
        rng: np.random.Generator,
        net_arch: Sequence[int],
        **settings: Any,
    ) -> None:
        import stable_baselines3
        from stable_baselines3.common.logger import Logger

        spaces_only: gymnasium.Env[Any, Any] = gymnasium.Env()  # `train` brings the real one
        spaces_only.observation_space = task.observation_space
        spaces_only.action_space = task.action_space
        self.steps = task.steps
        self.model = getattr(stable_baselines3, algorithm)(
            "CnnPolicy" if sees_images(task) else "MlpPolicy",
            spaces_only,
            policy_kwargs={"net_arch": list(net_arch)},
            seed=int(rng.integers(2**32)),
            device="cpu",
            **settings,
        )
        self.model.set_logger(Logger(None, []))  # the default leaves a temporary folder behind

    def train(self, env: gymnasium.Env[Any, Any]) -> None:
        self.model.set_env(env)
        self.model.learn(self.steps, log_interval=None)

    def evaluate(self, network: Callable[[Any], Any], observation: Any) -> Any:
        """What `network` makes of a batch of this one observation."""
        import torch

        with torch.no_grad():
            return network(torch.tensor(observation)[None])

    def deployed(self) -> Any:
        """The module that holds what was learned."""
        return self.model.policy

    def arrays(self) -> dict[str, NDArray[Any]]:
        # A CNN that the actor and the critic share is listed once.
        return {name: each.detach().numpy() for name, each in self.deployed().named_parameters()}
