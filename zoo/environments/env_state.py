"""What an environment itself keeps from one episode to the next, such as a curriculum's level."""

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
GYMNASIUMS = ("_np_random_seed", "spec", "render_mode")


def is_users(layer: Env) -> bool:
    module = type(layer).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] not in own_packages() and not in_site_packages(file)


class EnvState:
    """Its numbers as an episode began, and any data that a reset made where there was none.

    Only where the user wrote the environment or a wrapper: a library's numbers may be handles.
    """

    def __init__(self, env: Env) -> None:
        self.env = env.unwrapped
        self.is_kept = any(map(is_users, filter(can_learn, layers(env))))
        built = vars(self.env).items()
        self.initial = {name: value for name, value in built if isinstance(value, NUMBERS)}
        self.unset = {name for name, value in built if value is None and is_users(self.env)}
        self.latest: dict[str, Any] = {}
        self.own: set[str] | None = None  # what its own first reset has set

    def note_start(self) -> None:
        if self.is_kept:
            self.latest = vars(self.env).copy()

    def changes(self) -> dict[str, Any]:
        def has_changed(name: str, value: Any) -> bool:
            if isinstance(value, NUMBERS):
                return bool(self.initial.get(name) != value)
            return name in self.unset and value is not None and isinstance(value, DATA)

        kept = (item for item in self.latest.items() if item[0] not in GYMNASIUMS)
        return {name: value for name, value in kept if has_changed(name, value)}

    def take_from(self, trained: "EnvState", held_out: bool) -> None:
        """Call it before a reset, which then replaces whatever belongs to one episode."""
        if not (changes := trained.changes()):
            return
        if self.own is None:  # a first reset may set things up, and a held-out one in its own way
            with isolated_globals(0):
                self.env.reset(seed=0)
            self.note_start()
            self.own = set(self.changes()) if held_out else set()
            self.initial = {k: v for k, v in self.latest.items() if isinstance(v, NUMBERS)}
        for name, value in (self.initial | changes).items():
            if name not in self.own and name not in GYMNASIUMS:
                with contextlib.suppress(TypeError):  # it holds a resource
                    vars(self.env)[name] = copy.deepcopy(value)
