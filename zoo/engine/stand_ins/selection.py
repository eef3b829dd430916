"""Finds, checks and caches the model and the twin that may stand in for an environment.

Every stand-in is compared with the environment on random steps. zoo's own stand-ins for an
unmodified class are then trusted. Any other is also compared along good policies, and again along
the policy that each run ends with.
"""

import contextlib
import functools
import math
import pickle
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from zoo.compiler import is_lowered, lower
from zoo.engine.evaluation import exact
from zoo.engine.stand_ins.comparison import TWIN_FORMS, Comparison, Play
from zoo.engine.twins import TableTwin
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.bounds.twins import (
    ActionCheck,
    IndexActions,
    MaskActions,
    ObservationCheck,
    RowObservations,
    VectorActions,
    observation_check,
    table_lookup,
)
from zoo.environments.checks.step_events import Chooser
from zoo.environments.making import ask_about, constructing, layers, make
from zoo.environments.registrations import creator_of, find_env
from zoo.environments.space_conversion import (
    MAX_SIZE,
    Adapter,
    adapt_actions,
    adapt_observations,
    native_form,
    size,
    unindexer,
)
from zoo.environments.true_values import TrueValues, find_true_values
from zoo.importing import patches
from zoo.interface.agent import Form
from zoo.interface.errors import Unsuitable
from zoo.interface.model import Model, Twin
from zoo.records.spec import EnvSpec, Prediction
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import isolated_globals

MAX_VECTORS = 2**16  # observations of a twin that are converted from indices, once, in Python
CACHE_SIZE = 4  # environments. Few are needed, since runs come matchup by matchup.
RANDOM_STEPS, POLICY_STEPS = 300, 1000

CheckedTwin = tuple[Twin, ActionCheck, ObservationCheck]


class StandIns:
    """The model and the twin of one environment, which the runs in a process share.

    `set_aside` says why a stand-in that a plugin offers is not used. `known_faults` holds the
    result of comparing the "model" and the "twin": a fault, or None if the comparison passed.
    """

    def __init__(
        self, registry: Registry, spec: EnvSpec, known_faults: dict[str, str | None] | None = None
    ) -> None:
        self.registry, self.spec = registry, spec
        self.known_faults = {} if known_faults is None else known_faults
        self.tables: dict[Form, NDArray[Any] | None] = {}
        # A TableTwin keeps nothing across a seeded reset, so later runs can reuse it.
        self.idle_twins: dict[tuple[Form, Form], CheckedTwin] = {}
        self.solved_predictions: dict[bytes, TrueValues] = {}
        self.shows_window = spec.kwargs.get("render_mode") == "human"
        kwargs = {
            k: v for k, v in spec.kwargs.items() if k != "render_mode" or not self.shows_window
        }

        patched = patches.changed_names()
        with constructing(0):
            self.env = make(replace(spec, kwargs=kwargs))
        self.comparison = Comparison(self.env, spec.max_episode_steps, spec.masked)
        model, model_plugin = ask_about(registry, "zoo_model", self.env)
        twin, twin_plugin = ask_about(registry, "zoo_twin", self.env)
        is_built_in = all(each.is_built_in for each in (model_plugin, twin_plugin) if each)
        self.trusted = is_built_in and creator_of(find_env(spec.id)[1]) is type(self.env.unwrapped)
        self.set_aside: str | None = None
        self.has_twin, self.model = twin is not None, None

        modules = patches.modules_of(map(type, layers(self.env)))
        patched = [name for name in patched if name.startswith(tuple(f"{m}." for m in modules))]
        patched += patches.changed_names(
            modules & patches.constant
        )  # `make` itself may have patched
        patched += patches.on_instance(self.env.unwrapped)
        if (model or twin) and patched:
            kind = "model" if model else "twin"
            self.set_aside = f"its {kind} was set aside, as {patched[0]} has been changed"
            self.has_twin = False
        elif model := model.restricted() if model and spec.masked else model:
            self.model = self.checked(model)
        if not (self.model or self.has_twin):
            self.env.close()  # a run's own instance may need its simulator

    def checked(self, model: Model) -> Model | None:
        """Return the compiled model, or None if it disagrees with the environment."""
        if "model" not in self.known_faults:
            with isolated_globals(0):
                guided = () if self.trusted else self.comparison.guided_plays(model)
                plays = [self.comparison.play(1, RANDOM_STEPS), *guided]
            self.known_faults["model"] = self.model_fault(model, plays)
        self.set_aside = self.known_faults["model"]
        return None if self.set_aside else lower(model)

    def model_fault(self, model: Model, plays: list[Play]) -> str | None:
        comparison = self.comparison
        if not model.steps_alike:
            fault = comparison.model_fault(model, plays)
        elif fault := comparison.draws_fault(model, plays):
            fault = comparison.model_fault(model, plays) or fault  # its message is more specific
        return fault and f"its model was set aside, as it {fault}"

    def twin_fault(self, plays: list[Play]) -> str | None:
        twin = self.new_twin()
        fault = twin and self.comparison.twin_fault(twin, plays)
        return f"its twin was set aside, as it {fault}" if fault else None

    def fault_along(self, policy: Chooser, seed: int, used_twin: bool) -> str | None:
        """Compare the stand-ins with the environment along a policy, and describe any fault."""
        length = max(POLICY_STEPS, self.spec.max_episode_steps + 1)
        plays = [self.comparison.play(seed, length, policy)]
        fault = self.model and self.model_fault(self.model, plays)
        own_twin = used_twin and not (self.model and self.model.steps_alike)
        return fault or (self.twin_fault(plays) if own_twin else None)

    def require_model(self) -> Model:
        if self.model is None:
            raise Unsuitable(
                f"it needs the environment's model, but {self.set_aside or 'there is none'}"
            )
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

    def true_values(self, prediction: Prediction, index: Adapter) -> TrueValues:
        if (key := pickle.dumps(dict(prediction))) not in self.solved_predictions:
            self.solved_predictions[key] = find_true_values(prediction, self.require_model(), index)
        return self.solved_predictions[key]

    def observation_table(self, adapter: Adapter) -> NDArray[Any] | None:
        """Each state's observation in an agent's form, or None if any is invalid or too many."""
        if adapter.form not in self.tables:
            model = self.require_model()
            entries = model.n_states * math.prod(adapter.space.shape or ())
            fits = adapter.form is not Form.RAW and entries <= MAX_SIZE
            rows = map(Observer(self.env.observation_space, adapter).to_agent, model.observations)
            self.tables[adapter.form] = None
            with contextlib.suppress(ValueError):  # a run fails only if it meets such a state
                self.tables[adapter.form] = np.array(list(rows)) if fits else None
        return self.tables[adapter.form]

    def new_twin(self) -> Twin | None:
        twin = ask_about(self.registry, "zoo_twin", self.env)[0] if self.has_twin else None
        return twin if is_lowered(lower(twin)) else None

    @functools.cached_property
    def twin_forms(self) -> tuple[Form, Form] | None:
        """The forms of the twin's observations and actions, or None if there is no correct twin."""
        if self.new_twin() is None:
            return None
        if "twin" not in self.known_faults:
            with isolated_globals(0):  # only a process's first run gets here
                guided = self.comparison.guided_plays(self.model) if self.model else ()
                plays = [self.comparison.play(1, RANDOM_STEPS), *(() if self.trusted else guided)]
                self.known_faults["twin"] = self.twin_fault(plays)
        if self.known_faults["twin"]:
            self.set_aside = self.set_aside or self.known_faults["twin"]
            return None
        observations = adapt_observations(self.env.observation_space, TWIN_FORMS)
        return observations.form, adapt_actions(self.env.action_space, TWIN_FORMS).form

    @functools.cached_property
    def vectors(self) -> NDArray[np.float32] | None:
        """Each observation index as a vector, or None if there are too many."""
        space = self.env.observation_space
        if not 0 < size(space) <= min(MAX_VECTORS, MAX_SIZE // flatdim(space)):
            return None
        observations = map(unindexer(space, size(space)), range(size(space)))
        return np.array(list(map(adapt_observations(space, [Form.VECTOR]).convert, observations)))

    def twin(self, observations: Adapter, actions: Adapter) -> CheckedTwin | None:
        """Make a twin for an agent's forms, with the checks of its actions and observations.

        Return None if no twin can serve these forms.
        """
        space: Any = actions.space
        observation_form, action_form = (
            native_form(each.space) if each.form is Form.RAW else each.form
            for each in (observations, actions)
        )
        if self.shows_window:
            return None
        if self.model is not None and self.model.steps_alike:
            table = self.observation_table(observations) if action_form is Form.INDEX else None
            if table is None:
                return None
            table_twin = lower(TableTwin(self.model))
            legal = MaskActions(table_twin) if self.spec.masked else IndexActions(int(space.n))
            return table_twin, legal, table_lookup(table)
        if self.spec.masked or self.twin_forms is None or self.twin_forms[1] is not action_form:
            return None
        check: ObservationCheck
        if self.twin_forms[0] is observation_form:
            check = observation_check(observations.space)
        elif (self.twin_forms[0], observation_form) == (Form.INDEX, Form.VECTOR):
            if self.vectors is None:
                return None
            check = RowObservations(self.vectors)
        else:
            return None
        if not (twin := self.new_twin()):
            return None
        if action_form is Form.INDEX:
            return twin, IndexActions(int(space.n)), check
        return twin, VectorActions(space.low, space.high), check

    def close(self) -> None:
        if self.model or self.has_twin:
            self.env.close()


class StandInCache:
    """Keeps the stand-ins of the last few environments.

    If local code is imported anew for each run, only `known_faults` can be passed on to the next.
    """

    def __init__(self, registry: Registry, known_faults: dict[bytes, Any] | None = None) -> None:
        self.registry, self.known_faults = registry, {} if known_faults is None else known_faults
        self.recent: dict[bytes, StandIns] = {}

    def of(self, spec: EnvSpec) -> StandIns:
        key = spec.digest()
        found = self.recent.pop(key, None)
        self.recent[key] = found or StandIns(
            self.registry, spec, self.known_faults.setdefault(key, {})
        )
        if len(self.recent) > CACHE_SIZE:
            self.recent.pop(next(iter(self.recent))).close()
        return self.recent[key]

    def close(self) -> None:
        while self.recent:
            self.recent.popitem()[1].close()
