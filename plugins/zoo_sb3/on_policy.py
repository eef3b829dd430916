"""What PPO and A2C share: parameters, checks and a stochastic deployed policy."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import Field

from zoo import Form, Task, Unsuitable
from zoo.parts import search_spaces
from zoo.parts.deep_parameters import declared_defaults
from zoo.parts.exploration import sample, softmax
from zoo.parts.footprint import observation_bytes, require_buffer, require_network
from zoo.parts.frames import sees_images
from zoo.parts.schedules import Share
from zoo_sb3.baseline import Baseline, chances_of

GaeLambda = Annotated[Share, Field(description="λ of generalised advantage estimation.")]
EntCoef = Annotated[float, Field(ge=0, description="The weight of the entropy bonus.")]
VfCoef = Annotated[float, Field(ge=0, description="The weight of the critic's loss.")]
NormalizeAdvantage = Annotated[bool, Field(description="Standardise each batch's advantages.")]


class OnPolicy(Baseline):
    """The constructor's defaults are SB3's own, and `fitted` says where ours differ."""

    action_forms = (Form.INDEX, Form.VECTOR)
    search_space = search_spaces.DEEP_ON_POLICY

    @classmethod
    def fitted(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        return {}

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(task.action_space, spaces.Box) and not task.action_space.is_bounded():
            raise Unsuitable("Stable-Baselines3 needs finite bounds on continuous actions")
        fitted = {} if given.get("preset") else cls.fitted(task, given)
        if sees_images(task):
            fitted["net_arch"] = ()  # the CNN ends in a hidden layer of its own
        params = {**declared_defaults(cls), **fitted, **given}
        rollout = params["n_steps"]
        if params["normalize_advantage"] and min(rollout, params.get("batch_size", rollout)) < 2:
            raise Unsuitable("'normalize_advantage' needs batches of at least 2 steps")
        require_buffer(rollout, observation_bytes(task) + 32, "n_steps")
        require_network(
            task,
            params["net_arch"],
            cnn=sees_images(task),
            rows=min(params.get("batch_size", rollout), rollout),
            setting="batch_size" if "batch_size" in params else "n_steps",
        )
        return fitted

    def distribution(self, observation: Any) -> Any:
        return self.evaluate(self.model.policy.get_distribution, observation)

    def layers(self) -> Iterable[Any]:
        return [*self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net]

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        if not self.shortcut:
            return chances_of(self.distribution(observation))
        logits = self.shortcut.outputs(observation).tolist()
        return softmax(logits, np.empty(len(logits)))

    def batch_probabilities(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        if not self.shortcut:
            return np.array(list(map(self.probabilities, observations)))
        logits = self.shortcut.outputs(observations).astype(np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        if isinstance(self.model.action_space, spaces.Discrete):
            return sample(self.probabilities(observation), rng)
        return self.batch_decide(np.asarray(observation)[None], rng)[0]

    def batch_decide(self, observations: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        """Continuous actions, which the host clips."""
        if self.shortcut:
            means = self.shortcut.outputs(observations)
        else:
            means = np.array([self.distribution(each).mode()[0].numpy() for each in observations])
        deviations = np.exp(self.model.policy.log_std.detach().numpy())
        return np.asarray(means + deviations * rng.standard_normal(means.shape), np.float32)
