"""What can be trusted about an environment. Runs in one process share it."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.agent import Form
from zoo.compiler import is_lowered, lower
from zoo.config.environments import ask_about, make
from zoo.config.spec import EnvSpec
from zoo.engine import exact
from zoo.engine.twins import TableTwin
from zoo.model import Model, Twin
from zoo.registry import Registry
from zoo.spaces import MAX_SIZE, Adapter

AUDIT_STEPS = 300


class Arena:
    """An environment's model and twin, each checked against the real thing before it is used.

    A plugin vouches for the class and its options. The check catches what it cannot know, such as
    a patched class, a new Gymnasium, or a platform whose cosine rounds differently.
    """

    def __init__(self, registry: Registry, spec: EnvSpec) -> None:
        self.registry, self.spec = registry, spec
        self.env = make(spec)
        self.tables: dict[Form, NDArray[Any] | None] = {}
        self.model: Model | None = ask_about(registry, "zoo_model", self.env)[0]
        self.is_known = bool(self.model or ask_about(registry, "zoo_twin", self.env)[0])
        if (model := self.model) is not None:
            twin = TableTwin(model, np.arange(model.n_states))
            if model.steps_alike and not self.agrees(twin, model.observations.__getitem__):
                self.model = None
            lower(self.model)

    def agrees(self, twin: Twin, show: Callable[[Any], Any]) -> bool:
        """Whether a twin matches the environment bit for bit, over some random steps."""
        space, rng = self.env.observation_space, np.random.default_rng(0)
        twin.rng = np.random.default_rng(1)
        real, copy = (self.env.reset(seed=1)[0], 0.0, False), (twin.reset(), 0.0, False)
        truncated = False
        for action in rng.integers(
            spaces.flatdim(self.env.action_space), size=AUDIT_STEPS
        ).tolist():
            if real[1:] != copy[1:] or not same(space, real[0], show(copy[0])):
                warnings.warn(f"{self.spec.id} differs from its twin; using it alone", stacklevel=1)
                return False
            if real[2] or truncated:
                real, copy = (self.env.reset()[0], 0.0, False), (twin.reset(), 0.0, False)
                truncated = False
            else:
                observation, reward, terminated, truncated, _ = self.env.step(action)
                real, copy = (observation, float(reward), terminated), twin.step(action)
        return True

    @functools.cached_property
    def optimum(self) -> float | None:
        return exact.optimum(self.model, self.spec.max_episode_steps) if self.model else None

    @functools.cached_property
    def live_states(self) -> NDArray[np.int64]:
        """The states in which an agent may have to act."""
        assert self.model is not None
        live = self.model.start > 0
        live[self.model.next_state[~self.model.terminated & (self.model.probability > 0)]] = True
        return np.flatnonzero(live)

    def observation_table(self, adapter: Adapter) -> NDArray[Any] | None:
        """Each state's observation in an agent's form, if they make an array of moderate size."""
        assert self.model is not None
        space, key = adapter.space, adapter.form
        if key not in self.tables:
            entries = self.model.n_states * int(np.prod(space.shape or ()))
            fits = adapter.form is not Form.RAW and entries <= MAX_SIZE
            rows = [adapter.convert(each) for each in self.model.observations] if fits else None
            self.tables[key] = None if rows is None else np.array(rows)
        return self.tables[key]

    def new_twin(self) -> Twin | None:
        twin: Twin | None = lower(ask_about(self.registry, "zoo_twin", self.env)[0])
        return twin

    @functools.cached_property
    def has_twin(self) -> bool:
        twin = self.new_twin()
        return twin is not None and is_lowered(twin) and self.agrees(twin, lambda seen: seen)

    def twin(self, observations: Adapter, actions: Adapter) -> Twin | None:
        """A new twin that speaks an agent's forms, if there is one."""
        if not (actions.form is Form.INDEX and actions.changes_nothing):
            return None
        if self.model is not None and self.model.steps_alike:
            table = self.observation_table(observations)
            return None if table is None else lower(TableTwin(self.model, table))
        return self.new_twin() if observations.changes_nothing and self.has_twin else None


def same(space: spaces.Space[Any], first: Any, second: Any) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        first, second = spaces.flatten(space, first), spaces.flatten(space, second)
    return np.array_equal(first, second)
