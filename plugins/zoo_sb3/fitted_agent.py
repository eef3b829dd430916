"""The base class of `sb3-dqn`, `sb3-ppo` and `sb3-a2c`, whose defaults fit the task and budget."""

from collections.abc import Mapping
from typing import Any, ClassVar

from zoo import Task
from zoo.parts.parameters import without
from zoo_sb3 import checks
from zoo_sb3.base_agent import SB3Agent
from zoo_sb3.keywords import Settings, policy_kwargs_of
from zoo_sb3.spaces import fits_cnn, has_own_extractor, parts_of

# Settings that only SB3 can check. Without them, checking a file need not import PyTorch.
CHECKED_BY_SB3 = (
    *("policy_kwargs", "normalize", "frame_stack", "use_sde", "optimize_memory_usage"),
    *("replay_buffer_class", "replay_buffer_kwargs"),
    *("rollout_buffer_class", "rollout_buffer_kwargs"),
)


class FittedSB3Agent(SB3Agent):
    """An SB3 agent that declares its algorithm's parameters, and fits their defaults."""

    #: SB3's own defaults, where the constructor declares others.
    sb3_defaults: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def fitted(cls, task: Task, settings: Settings) -> dict[str, Any]:
        """The defaults for this task, chosen so that the algorithm updates within the budget."""
        raise NotImplementedError

    @classmethod
    def preset_of(cls, given: Settings) -> str | None:
        """The preset in effect. Giving a `policy` implies 'sb3'.

        Every block of RL Baselines3 Zoo has a `policy`, and was tuned on top of SB3's defaults.
        """
        preset: str | None = given.get("preset", "sb3" if given.get("policy") else None)
        return preset

    @classmethod
    def configure(cls, task: Task, given: Settings) -> dict[str, Any]:
        chosen = cls.given_for_sb3(given)
        settings, preset = cls.defaults(chosen) | chosen, cls.preset_of(chosen)
        settings["policy"] = policy = settings["policy"] or cls.default_policy(task, settings)
        fitted = dict(cls.sb3_defaults) if preset else cls.fitted(task, settings)
        fitted |= {"preset": preset, "policy": policy}
        own_layers = "net_arch" in policy_kwargs_of({**chosen, "net_arch": None})
        if own_layers or has_own_extractor(settings):
            fitted["net_arch"] = None
        elif policy == "CnnPolicy":
            fitted["net_arch"] = ()  # the CNN ends in a hidden layer of its own
        checks.require_one_discount(chosen)
        return without(fitted, chosen)

    @classmethod
    def check_parameters_for(cls, task: Task, params: Settings) -> None:
        settings = cls.defaults(params) | cls.given_for_sb3(params)
        checks.require_possible(task, settings)
        has_own_policy = settings["policy"] != cls.default_policy(task, settings)
        if has_own_policy or any(map(settings.get, CHECKED_BY_SB3)):
            checks.require_buildable(task, settings)
        checks.require_updates(task, settings)


def guaranteed_steps(task: Task, settings: Settings) -> int:
    """The fewest steps that each environment can take, as an episode may last only one step."""
    return int((task.episodes or task.steps) // settings["n_envs"])


def uses_cnn(task: Task, settings: Settings) -> bool:
    has_images = any(map(fits_cnn, parts_of(task.observation_space)))
    return has_images and (settings["policy"] != "MlpPolicy" or has_own_extractor(settings))
