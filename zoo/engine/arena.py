"""What can be trusted about an environment. Runs in one process share it."""

import contextlib
import functools
import math
from typing import Any

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from zoo.agent import Form
from zoo.compiler import is_lowered, lower
from zoo.config.environments import ask_about, make
from zoo.config.prediction import Truth, find_truth
from zoo.config.spec import EnvSpec, Prediction
from zoo.engine import exact
from zoo.engine.audit import TWIN_FORMS, agrees, model_holds
from zoo.engine.gates import (
    Gate,
    IndexGate,
    MaskGate,
    RowSight,
    Sight,
    Trusting,
    VectorGate,
    sight_for,
)
from zoo.engine.membership import observer
from zoo.engine.twins import TableTwin
from zoo.errors import Unsuitable
from zoo.model import Model, Twin
from zoo.registry import Registry
from zoo.spaces import (
    MAX_SIZE,
    Adapter,
    adapt_actions,
    adapt_observations,
    native_form,
    size,
    unindexer,
)

MOST_VECTORS = 2**16  # for a twin that shows indices: each is converted in Python, once
KEPT = 4  # arenas; runs come matchup by matchup


class Arena:
    def __init__(self, registry: Registry, spec: EnvSpec) -> None:
        self.registry, self.spec = registry, spec
        self.env = make(spec)
        self.tables: dict[Form, NDArray[Any] | None] = {}
        # A table's twin keeps nothing from one seeded reset to the next, so runs can pass it on.
        self.idle_twins: dict[tuple[Form, Form], tuple[Twin, Gate, Sight]] = {}
        self.truths: dict[str, Truth] = {}
        model: Model | None = ask_about(registry, "zoo_model", self.env)[0]
        self.is_known = bool(model or ask_about(registry, "zoo_twin", self.env)[0])
        if model and spec.masked:
            model = model.restricted()
        self.model = lower(model) if model and model_holds(self.env, model, spec.masked) else None

    def require_model(self) -> Model:
        if self.model is None:
            raise Unsuitable("the environment does not behave as its model says")
        return self.model

    @functools.cached_property
    def optimum(self) -> float:
        return exact.optimum(self.require_model(), self.spec.max_episode_steps)

    @functools.cached_property
    def evaluator(self) -> exact.Evaluator:
        return exact.Evaluator(self.require_model())

    @functools.cached_property
    def live_states(self) -> NDArray[np.int64]:
        return self.require_model().live_states()

    def truth(self, prediction: Prediction, index: Adapter) -> Truth:
        if repr(prediction) not in self.truths:
            self.truths[repr(prediction)] = find_truth(prediction, self.require_model(), index)
        return self.truths[repr(prediction)]

    def observation_table(self, adapter: Adapter) -> NDArray[Any] | None:
        """Each state's observation in an agent's form, if they are sound and not too many."""
        if adapter.form not in self.tables:
            model = self.require_model()
            entries = model.n_states * math.prod(adapter.space.shape or ())
            fits = adapter.form is not Form.RAW and entries <= MAX_SIZE
            rows = map(observer(self.env.observation_space, adapter), model.observations)
            self.tables[adapter.form] = None
            with contextlib.suppress(ValueError):  # a run fails only if it meets such a state
                self.tables[adapter.form] = np.array(list(rows)) if fits else None
        return self.tables[adapter.form]

    def new_twin(self) -> Twin | None:
        twin: Twin | None = lower(ask_about(self.registry, "zoo_twin", self.env)[0])
        return twin

    @functools.cached_property
    def twin_forms(self) -> tuple[Form, Form] | None:
        """The forms of the observations and actions of a plugin's twin, if there is a sound one."""
        twin = self.new_twin()
        if twin is None or not is_lowered(twin):
            return None
        seen = adapt_observations(self.env.observation_space, TWIN_FORMS)
        actions = adapt_actions(self.env.action_space, TWIN_FORMS)
        sound = agrees(self.env, actions, twin, lambda real, _, shown: (seen.convert(real), shown))
        return (seen.form, actions.form) if sound else None

    @functools.cached_property
    def vectors(self) -> NDArray[np.float32] | None:
        """Each index's observation as a vector, if they are not too many."""
        space = self.env.observation_space
        if not 0 < size(space) <= min(MOST_VECTORS, MAX_SIZE // flatdim(space)):
            return None
        observations = map(unindexer(space, size(space)), range(size(space)))
        return np.array(list(map(adapt_observations(space, [Form.VECTOR]).convert, observations)))

    def twin(self, observations: Adapter, actions: Adapter) -> tuple[Twin, Gate, Sight] | None:
        """A new twin, if there is one, with what gives it an agent's forms and checks them."""
        space: Any = actions.space
        seen, taken = (
            native_form(each.space) if each.form is Form.RAW else each.form
            for each in (observations, actions)
        )
        if self.model is not None and self.model.steps_alike:
            if taken is not Form.INDEX or (table := self.observation_table(observations)) is None:
                return None
            tabled = lower(TableTwin(self.model, table))
            gate = MaskGate(tabled) if self.spec.masked else IndexGate(int(space.n))
            return tabled, gate, Trusting()
        if self.spec.masked or self.twin_forms is None or self.twin_forms[1] is not taken:
            return None
        sight: Sight
        if self.twin_forms[0] is seen:
            sight = sight_for(observations.space)
        elif (self.twin_forms[0], seen) == (Form.INDEX, Form.VECTOR) and self.vectors is not None:
            sight = RowSight(self.vectors)
        else:
            return None
        if not (twin := self.new_twin()):
            return None
        finite = taken is Form.INDEX
        return twin, IndexGate(int(space.n)) if finite else VectorGate(space.low, space.high), sight


class Arenas:
    """Keeps the arenas of the last few environments."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.kept: dict[str, Arena] = {}

    def of(self, spec: EnvSpec) -> Arena:
        key = repr(spec)
        self.kept[key] = self.kept.pop(key) if key in self.kept else Arena(self.registry, spec)
        if len(self.kept) > KEPT:
            self.kept.pop(next(iter(self.kept))).env.close()
        return self.kept[key]

    def close(self) -> None:
        while self.kept:
            self.kept.popitem()[1].env.close()
