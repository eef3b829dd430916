"""The base class of `sb3`, `sb3-dqn`, `sb3-ppo` and `sb3-a2c`.

PyTorch and Stable-Baselines3 take seconds to import, so they are imported only where needed.
"""

import functools
import sys
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, cast

import gymnasium
import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from zoo import Form, SelfTrainingAgent, Task, Unsuitable
from zoo.parts.parameters import declared_defaults, without
from zoo_sb3 import parameters as s
from zoo_sb3.keywords import Settings, parsed
from zoo_sb3.lookup import find_algorithm, imported, is_path, map_paths
from zoo_sb3.spaces import env_action, is_usable_for_actions, policy_kind, takes_observations
from zoo_sb3.unknown_keys import hint_for

Arrays = dict[str, NDArray[Any]]


class SB3Agent(SelfTrainingAgent):
    """One of Stable-Baselines3's algorithms, running its own loop on the host's environment."""

    # The host converts a space to one of these forms only if SB3 cannot take it as it is.
    observation_forms = (Form.IMAGE, Form.VECTOR, Form.INDEX)
    action_forms: ClassVar[tuple[Form, ...]] = (Form.INDEX, Form.VECTOR)
    algorithm: str

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        policy: s.PolicyName = None,
        policy_kwargs: s.PolicyKwargs = None,
        n_envs: s.NEnvs = 1,
        normalize: s.Normalize = False,
        frame_stack: s.FrameStack = None,
        deterministic: s.Deterministic = None,  # read by the host, not by SB3
        device: s.Device = "cpu",
        **keywords: Any,
    ) -> None:
        from zoo_sb3.deployed_policy import DeployedPolicy
        from zoo_sb3.gauges import GaugeLogger
        from zoo_sb3.training import build_model

        settings = {"algorithm": self.algorithm, "n_envs": n_envs, "device": device, **keywords}
        settings |= {"normalize": normalize, "frame_stack": frame_stack}
        settings["policy_kwargs"] = policy_kwargs
        settings["policy"] = policy or self.default_policy(task, settings)
        self.task, self.model = task, build_model(task, settings, int(rng.integers(2**32)))
        self.model.set_logger(GaugeLogger())
        self.deployed = DeployedPolicy(self.model, task.observation_space)
        self.has_mode = self.deployed.is_stochastic
        # The host tells by an agent's class whether its policy can be scored exactly.
        if self.deployed.has_memory:
            self.__class__ = with_mixin(cast(type, type(self)), WithMemory)
        elif not self.deployed.is_finite:
            self.__class__ = with_mixin(cast(type, type(self)), Sampled)

    def train(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        from zoo_sb3.training import train_model

        train_model(self.model, env, self.task, **options)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        return self.deployed.probabilities(observation, self.use_mode)

    def batch_probabilities(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        return self.deployed.batch_probabilities(observations, self.use_mode)

    def learned_module(self) -> Any:
        """The PyTorch module whose weights are stored."""
        return self.model.policy

    def tensors(self) -> dict[str, Any]:
        module = self.learned_module()  # a CNN that the actor and the critic share is listed once
        return dict((*module.named_parameters(), *module.named_buffers()))

    def normalize_statistics(self) -> Arrays:
        """VecNormalize's means and variances of the observations."""
        found = getattr(self.model.get_vec_normalize_env(), "__dict__", {}).get("obs_rms", {})
        by_key = found if isinstance(found, dict) else {"observation": found}
        return {
            f"normalize.{key}.{name}": getattr(running, name)
            for key, running in by_key.items()
            for name in ("mean", "var")
        }

    def arrays(self) -> Arrays:
        weights = {name: tensor.detach().cpu().numpy() for name, tensor in self.tensors().items()}
        return weights | self.normalize_statistics()

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self.tensors().items():
            tensor.detach().copy_(tensor.new_tensor(arrays[name]).reshape(tensor.shape))
        for name, array in self.normalize_statistics().items():
            array[...] = arrays[name]
        self.model.policy.set_training_mode(False)

    # The host calls the methods below before training. A subclass overrides the first three to
    # describe its algorithm.

    @classmethod
    def defaults(cls, given: Settings) -> dict[str, Any]:
        """The value of each setting that is not given."""
        return {"algorithm": cls.algorithm, **declared_defaults(cls.built_in_class())}

    @classmethod
    def policy_aliases(cls, given: Settings) -> Iterable[str]:
        return ("MlpPolicy", "CnnPolicy", "MultiInputPolicy")

    @classmethod
    def supports_actions(cls, space: Space[Any], given: Settings) -> bool:
        """Whether the algorithm acts in this space without conversion by the host."""
        return isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary)

    @classmethod
    def built_in_class(cls) -> type["SB3Agent"]:
        """The nearest of this plugin's classes: `cls` itself, or the one that a user extended."""
        return next(base for base in cls.__mro__ if base.__module__.startswith(f"{__package__}."))

    @classmethod
    def given_for_sb3(cls, given: Settings) -> dict[str, Any]:
        """The given settings, without the parameters that a user's subclass has added."""
        return without(given, declared_defaults(cls).keys() - cls.defaults(given))

    @classmethod
    def accepts_observations(cls, space: Space[Any], given: Settings) -> bool:
        chosen = cls.given_for_sb3(given)
        return takes_observations(space, cls.defaults(chosen) | chosen, cls.policy_aliases(chosen))

    @classmethod
    def accepts_actions(cls, space: Space[Any], given: Settings) -> bool:
        return is_usable_for_actions(space) and cls.supports_actions(
            space, cls.given_for_sb3(given)
        )

    @classmethod
    def default_policy(cls, task: Task, given: Settings) -> str:
        kind = policy_kind(task.observation_space)
        for alias in cls.policy_aliases(given):
            if alias.startswith(kind):
                return alias
        raise Unsuitable(f"{given['algorithm']} has no {kind}Policy. Set 'policy'")

    @classmethod
    def parameter_hint(cls, name: str) -> str | None:
        return hint_for(name)

    @classmethod
    def modules(cls, params: Settings) -> Iterable[str]:
        paths = list(filter(is_path, (params.get("algorithm", ""), params["policy"] or "")))
        map_paths(paths.append, parsed(params))
        if "algorithm" in params:
            yield find_algorithm(params["algorithm"]).__module__
        for path in paths:
            if defined_in := getattr(imported(path), "__module__", None):
                yield defined_in
            if (named := path.replace(":", ".").rpartition(".")[0]) in sys.modules:
                yield named


class Sampled(SelfTrainingAgent):
    """A mixin for a policy that is scored by sampling, as it has no probability for each action."""

    task: Task
    deployed: Any

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        (action,) = self.deployed.actions([observation], self.use_mode, rng)
        return env_action(self.task.action_space, action)

    def batch_decide(self, observations: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return np.asarray(self.deployed.actions(observations, self.use_mode, rng))


class WithMemory(Sampled):
    """A mixin for a policy that carries frames, noise or a recurrent state from step to step."""

    def reset_memory(self) -> None:
        self.deployed.reset()


@functools.lru_cache(64)
def with_mixin(cls: type, mixin: type) -> Any:
    """A subclass of `cls` with a mixin. The methods of `cls` take precedence."""
    return (
        cls
        if issubclass(cls, mixin)
        else type(cls.__name__, (cls, mixin), {"__doc__": cls.__doc__})
    )
