import functools
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import Field

from zoo import Form, Task, Unsuitable
from zoo.parts.exploration import sample
from zoo.parts.footprint import observation_bytes, require_buffer, require_network
from zoo.parts.frames import sees_images
from zoo_sb3 import keywords as k
from zoo_sb3.baseline import Baseline, chances_of, make_model

Algorithm = Annotated[
    str, Field(description="A name in SB3 or sb3-contrib, such as SAC, or any 'module.Class'.")
]
Policy = Annotated[
    str | None, Field(description="An alias or 'module.Class'; else the class's MLP or CNN.")
]
Deterministic = Annotated[
    bool, Field(description="Deploy a stochastic policy's mode, not its distribution.")
]
OWN = ("algorithm", "policy", "deterministic")


class SB3(Baseline):
    """Any Stable-Baselines3 algorithm, by name, with its own defaults.

    Every other parameter goes to the class's constructor. `net_arch` goes into `policy_kwargs`, a
    number for `action_noise` is the σ of Gaussian noise, and a keyword that ends in `_class` or
    `_fn` takes a dotted path.
    """

    action_forms = (Form.INDEX, Form.VECTOR)
    takes_any_parameter = True

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        algorithm: Algorithm = "PPO",
        policy: Policy = None,
        deterministic: Deterministic = False,
        **keywords: Any,
    ) -> None:
        found = k.find_algorithm(algorithm)
        chosen = k.find_policy(found, policy or k.default_policy(found, task))
        self.adopt(found, chosen, task, rng, k.keywords_for(found, task, keywords))
        self.deterministic, self.masked = deterministic, task.masked
        self.masks: dict[str, Any] = {}  # the keyword that gives the policy the latest mask
        self.state: Any = None  # of a recurrent policy

    @classmethod
    def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        algorithm = k.find_algorithm(given.get("algorithm", "PPO"))
        policy = given.get("policy") or k.default_policy(algorithm, task)
        others = {name: value for name, value in given.items() if name not in OWN}
        settings = k.keywords_for(algorithm, task, others)
        require_room(task, settings)
        chosen = k.find_policy(algorithm, policy)
        try:  # only the class knows which spaces and which `policy_kwargs` it can take
            make_model(algorithm, chosen, task, None, settings)
        except Exception as error:
            finite = isinstance(task.action_space, spaces.Discrete)
            wrong_kind = f"it needs {'continuous' if finite else 'finite'} actions"
            reason = wrong_kind if "as action spaces" in str(error) else error
            raise Unsuitable(f"{algorithm.__name__} cannot be built: {reason}") from error
        return {"policy": policy}

    @classmethod
    def modules(cls, params: Mapping[str, Any]) -> Iterable[str]:
        yield k.find_algorithm(params["algorithm"]).__module__
        for path in filter(k.is_path, (params["algorithm"], params["policy"], *k.paths_in(params))):
            yield k.imported(path).__module__
            if (named := path.replace(":", ".").rpartition(".")[0]) in sys.modules:
                yield named

    @classmethod
    def honours_masks_with(cls, given: Mapping[str, Any]) -> bool:
        return is_maskable(k.find_algorithm(given.get("algorithm", "PPO")))

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.masks = {"action_masks": mask.copy()}

    def train(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        if is_maskable(type(self.model)):
            options["use_masking"] = self.masked
        super().train(env, **options)

    def predict(self, observation: Any) -> Any:
        # The policy's own method, because a Q-learner's `predict` explores.
        action, self.state = self.model.policy.predict(
            np.asarray(observation), self.state, deterministic=self.deterministic, **self.masks
        )
        return action if action.ndim else int(action)

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            return self.predict(observation)

    def __new__(cls, task: Task, *_: Any, **params: Any) -> Self:
        """The host tells by an agent's class whether its policy can be scored exactly."""
        algorithm = k.find_algorithm(params.get("algorithm", "PPO"))
        policy = k.find_policy(algorithm, params.get("policy") or k.default_policy(algorithm, task))
        stated = isinstance(task.action_space, spaces.Discrete) and is_transparent(policy)
        deployment: type[Self] = mixed(Stating if stated else Remembering, cast(type, cls))
        return object.__new__(deployment)


class Stating(SB3):
    """For a policy without memory that is greedy, or that shows its distribution."""

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        policy = self.model.policy
        if self.deterministic or not hasattr(policy, "get_distribution"):
            return np.eye(1, self.model.action_space.n, self.predict(observation)).ravel()
        policy.set_training_mode(False)
        distribution = functools.partial(policy.get_distribution, **self.masks)
        return chances_of(self.evaluate(distribution, observation))

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        return sample(self.probabilities(observation), rng)


class Remembering(SB3):
    """For any other policy, which may carry a state from step to step."""

    def reset_memory(self) -> None:
        self.state = None


@functools.lru_cache(64)
def mixed(deployment: type, cls: type) -> Any:
    """A subclass's own methods come first."""
    return deployment if issubclass(deployment, cls) else type(cls.__name__, (cls, deployment), {})


def is_maskable(algorithm: Any) -> bool:
    return "use_masking" in inspect.signature(algorithm.learn).parameters


def is_transparent(policy: type) -> bool:
    """Whether a policy chooses as one that is known to be greedy, or categorical without memory."""
    known = ("DQNPolicy", "QRDQNPolicy", "ActorCriticPolicy", "MaskableActorCriticPolicy")
    chooser = next(base for base in policy.__mro__ if {"predict", "_predict"} & set(vars(base)))
    return chooser.__name__ in known and chooser.__module__.startswith(k.LIBRARIES)


def require_room(task: Task, settings: Mapping[str, Any]) -> None:
    held = "buffer_size" if "buffer_size" in settings else "n_steps"
    require_buffer(settings.get(held, 1), 2 * observation_bytes(task) + 32, held)
    widths = (settings.get("policy_kwargs") or {}).get("net_arch")
    if isinstance(widths, list) and all(isinstance(width, int) for width in widths):
        require_network(task, widths, cnn=sees_images(task), rows=settings.get("batch_size") or 1)
