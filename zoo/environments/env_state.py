"""Copies what an environment keeps between episodes, such as a curriculum's level, for scoring."""

import contextlib
import copy
import sys
from typing import Any

import numpy as np

from zoo.environments.making import Env, layers
from zoo.environments.wrapper_state import DATA, can_learn
from zoo.importing.installed import in_site_packages, own_packages
from zoo.seeding.global_generators import isolated_globals

NUMBERS = (int, float, np.number, np.bool_)
GYMNASIUM_ATTRIBUTES = ("_np_random_seed", "spec", "render_mode")


def is_user_code(layer: Env) -> bool:
    module = type(layer).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] not in own_packages() and not in_site_packages(file)


class EnvState:
    """Tracks an environment's attributes as they were at the start of its latest episode.

    It tracks numbers, and data that a reset put in an attribute that was None. It does so only if
    the user wrote the environment or a wrapper, because a library's numbers may be handles to
    resources.
    """

    def __init__(self, env: Env) -> None:
        self.env = env.unwrapped
        self.is_tracked = any(map(is_user_code, filter(can_learn, layers(env))))
        built = vars(self.env).items()
        self.initial = {name: value for name, value in built if isinstance(value, NUMBERS)}
        self.unset = {name for name, value in built if value is None and is_user_code(self.env)}
        self.latest: dict[str, Any] = {}
        self.set_by_first_reset: set[str] | None = None

    def note_start(self) -> None:
        """Record the attributes. Call this after each reset in training."""
        if self.is_tracked:
            self.latest = vars(self.env).copy()

    def changes(self) -> dict[str, Any]:
        """The tracked attributes that have changed since the environment was built."""

        def has_changed(name: str, value: Any) -> bool:
            if isinstance(value, NUMBERS):
                return bool(self.initial.get(name) != value)
            return name in self.unset and value is not None and isinstance(value, DATA)

        kept = (item for item in self.latest.items() if item[0] not in GYMNASIUM_ATTRIBUTES)
        return {name: value for name, value in kept if has_changed(name, value)}

    def take_from(self, trained: "EnvState", held_out: bool) -> None:
        """Copy the changes of the training environment into this one.

        Call this before a reset, which then replaces whatever belongs to a single episode.
        """
        if not (changes := trained.changes()):
            return
        # A first reset may set the environment up. A held-out environment keeps its own setup.
        if self.set_by_first_reset is None:
            with isolated_globals(0):
                self.env.reset(seed=0)
            self.note_start()
            self.set_by_first_reset = set(self.changes()) if held_out else set()
            self.initial = {k: v for k, v in self.latest.items() if isinstance(v, NUMBERS)}
        for name, value in (self.initial | changes).items():
            if name not in self.set_by_first_reset and name not in GYMNASIUM_ATTRIBUTES:
                with contextlib.suppress(TypeError):  # a resource cannot be copied
                    vars(self.env)[name] = copy.deepcopy(value)
