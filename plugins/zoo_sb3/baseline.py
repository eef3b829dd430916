"""PyTorch and Stable-Baselines3 take seconds to import, so only a run imports them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo import Form, SelfTrainingAgent, Task
from zoo.parts.exploration import softmax
from zoo.parts.frames import sees_images
from zoo_sb3.shortcut import Shortcut


def make_model(
    algorithm: type, policy: Any, task: Task, seed: int | None, settings: Mapping[str, Any]
) -> Any:
    spaces_only: gymnasium.Env[Any, Any] = gymnasium.Env()  # `train` brings the real one
    spaces_only.observation_space = task.observation_space
    spaces_only.action_space = task.action_space
    return algorithm(policy, spaces_only, seed=seed, device="cpu", **settings)


def chances_of(distribution: Any) -> NDArray[np.float64]:
    """The probabilities in one of Stable-Baselines3's categorical distributions, for one input."""
    logits = distribution.distribution.logits[0].double().numpy()
    return softmax(logits, np.empty(len(logits)))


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

        policy = "CnnPolicy" if sees_images(task) else "MlpPolicy"
        settings["policy_kwargs"] = {"net_arch": list(net_arch)}
        self.adopt(getattr(stable_baselines3, algorithm), policy, task, rng, settings)
        one_hot = not task.observation_space.shape
        self.shortcut = None if sees_images(task) else Shortcut(self.layers(), one_hot)

    def layers(self) -> Iterable[Any]:
        """The modules that take a flat observation to a number for each action."""
        raise NotImplementedError

    def adopt(
        self,
        algorithm: type,
        policy: Any,
        task: Task,
        rng: np.random.Generator,
        settings: Mapping[str, Any],
    ) -> None:
        from zoo_sb3.gauges import GaugeLogger

        self.steps = task.steps
        self.model = make_model(algorithm, policy, task, int(rng.integers(2**32)), settings)
        self.model.set_logger(GaugeLogger())

    def train(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        if epsilon := getattr(self.model, "exploration_schedule", None):
            # ε follows the host's budget, which may be counted in episodes.
            self.model.exploration_schedule = lambda _: epsilon(
                1 - env.get_wrapper_attr("progress")
            )
        self.model.set_env(env)
        self.model.learn(self.steps, log_interval=None, **options)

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
        tensors = (*self.deployed().named_parameters(), *self.deployed().named_buffers())
        return {name: tensor.detach().numpy() for name, tensor in tensors}
