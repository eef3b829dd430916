from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray
from pydantic import Field

from zoo import Task, Unsuitable
from zoo_sb3 import checks
from zoo_sb3.base_agent import SB3Agent
from zoo_sb3.keywords import NOISE, Settings, coerced, require_known
from zoo_sb3.lookup import find_algorithm, is_maskable, keywords_of
from zoo_sb3.search_spaces import search_space_of

Algorithm = Annotated[
    str, Field(description="An algorithm of SB3 or sb3-contrib, such as SAC, or a 'module.Class'.")
]


class SB3(SB3Agent):
    """Any Stable-Baselines3 algorithm, by name, with its own defaults.

    It accepts a block of settings from RL Baselines3 Zoo. Every parameter that is not listed here
    goes to the algorithm's constructor. A parameter whose name ends in `_class` or `_fn` takes a
    dotted path.
    """

    algorithm = "PPO"
    takes_any_parameter = True

    def __init__(
        self, task: Task, rng: np.random.Generator, *, algorithm: Algorithm = "PPO", **others: Any
    ) -> None:
        self.algorithm = algorithm
        super().__init__(task, rng, **others)

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.deployed.masks = {"action_masks": mask.copy()}

    @classmethod
    def algorithm_class(cls, given: Settings) -> Any:
        return find_algorithm(str(given.get("algorithm", cls.algorithm)))

    @classmethod
    def defaults(cls, given: Settings) -> dict[str, Any]:
        declared = keywords_of(cls.algorithm_class(given)).values()
        own = {each.name: each.default for each in declared if each.default is not each.empty}
        return dict.fromkeys(("net_arch", *NOISE)) | own | super().defaults(given)

    @classmethod
    def policy_aliases(cls, given: Settings) -> Iterable[str]:
        return list(cls.algorithm_class(given).policy_aliases)

    @classmethod
    def supports_actions(cls, space: Space[Any], given: Settings) -> bool:
        from zoo_sb3.training import supports_actions

        return supports_actions(cls.algorithm_class(given), space)

    @classmethod
    def honours_masks_with(cls, given: Settings) -> bool:
        return is_maskable(cls.algorithm_class(cls.given_for_sb3(given)))

    @classmethod
    def search_space_for(cls, given: Settings) -> Mapping[str, Any]:
        chosen = cls.given_for_sb3(given)
        return cls.search_space or search_space_of(cls.algorithm_class(chosen), chosen)

    @classmethod
    def configure(cls, task: Task, given: Settings) -> dict[str, Any]:
        chosen = cls.given_for_sb3(given)
        algorithm = cls.algorithm_class(chosen)
        require_known(algorithm, chosen)
        if is_maskable(algorithm) and task.offers_masks and not task.masked:
            raise Unsuitable(
                f"{algorithm.__name__} would play without the masks that this environment has. "
                "Add 'action_masks: true' to the matchup"
            )
        checks.require_one_discount(chosen)
        return {
            "policy": chosen.get("policy")
            or cls.default_policy(task, cls.defaults(chosen) | chosen)
        }

    @classmethod
    def check_parameters_for(cls, task: Task, params: Settings) -> None:
        settings = super().defaults(params) | coerced(
            cls.algorithm_class(params), cls.given_for_sb3(params)
        )
        checks.require_possible(task, cls.defaults(params) | settings)
        checks.require_buildable(task, settings)
        checks.require_updates(task, cls.defaults(params) | settings)
