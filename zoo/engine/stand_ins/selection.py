"""The model and the twin that may stand in for an environment. Runs in one process share them.

zoo's own are trusted for a library's class as it was written. Any other is checked where good
policies go, and again on the policy that each run ends with.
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
from zoo.engine.checks import (
    ActionCheck,
    IndexActions,
    MaskActions,
    ObservationCheck,
    RowObservations,
    TableObservations,
    VectorActions,
    observation_check,
)
from zoo.engine.evaluation import exact
from zoo.engine.stand_ins.comparison import TWIN_FORMS, Audit, Play
from zoo.engine.twins import TableTwin
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.checks.rollouts import Chooser
from zoo.environments.making import ask_about, constructing, layers, make
from zoo.environments.registrations import creator_of, find_env
from zoo.environments.spaces import (
    MAX_SIZE,
    Adapter,
    adapt_actions,
    adapt_observations,
    native_form,
    size,
    unindexer,
)
from zoo.environments.true_values import Truth, find_truth
from zoo.importing import patches
from zoo.interface.agent import Form
from zoo.interface.errors import Unsuitable
from zoo.interface.model import Model, Twin
from zoo.records.spec import EnvSpec, Prediction
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import isolated_globals

MOST_VECTORS = 2**16  # for a twin that shows indices: each is converted in Python, once
KEPT = 4  # environments; runs come matchup by matchup
RANDOM_STEPS, POLICY_STEPS = 300, 1000

CheckedTwin = tuple[Twin, ActionCheck, ObservationCheck]


class StandIns:
    """`set_aside` says why one that a plugin offers is not used.

    `verdicts` remembers what the checks of this environment have found in this process.
    """

    def __init__(
        self, registry: Registry, spec: EnvSpec, verdicts: dict[str, str | None] | None = None
    ) -> None:
        self.registry, self.spec = registry, spec
        self.verdicts = {} if verdicts is None else verdicts
        self.tables: dict[Form, NDArray[Any] | None] = {}
        # A table's twin keeps nothing from one seeded reset to the next, so runs can pass it on.
        self.idle_twins: dict[tuple[Form, Form], CheckedTwin] = {}
        self.truths: dict[bytes, Truth] = {}
        self.shows_window = spec.kwargs.get("render_mode") == "human"
        quiet = {
            k: v for k, v in spec.kwargs.items() if k != "render_mode" or not self.shows_window
        }

        patched = patches.changed_names()
        with constructing(0):
            self.env = make(replace(spec, kwargs=quiet))
        self.audit = Audit(self.env, spec.max_episode_steps, spec.masked)
        model, modeller = ask_about(registry, "zoo_model", self.env)
        twin, twin_maker = ask_about(registry, "zoo_twin", self.env)
        own = all(each.is_built_in for each in (modeller, twin_maker) if each)
        self.trusted = own and creator_of(find_env(spec.id)[1]) is type(self.env.unwrapped)
        self.set_aside: str | None = None
        self.has_twin, self.model = twin is not None, None

        modules = patches.modules_of(map(type, layers(self.env)))
        patched = [name for name in patched if name.startswith(tuple(f"{m}." for m in modules))]
        patched += patches.changed_names(modules & patches.constant)  # by a factory, just now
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
        if "model" not in self.verdicts:
            with isolated_globals(0):
                guided = () if self.trusted else self.audit.guided_plays(model)
                plays = [self.audit.play(1, RANDOM_STEPS), *guided]
            self.verdicts["model"] = self.model_fault(model, plays)
        self.set_aside = self.verdicts["model"]
        return None if self.set_aside else lower(model)

    def model_fault(self, model: Model, plays: list[Play]) -> str | None:
        audit = self.audit
        if not model.steps_alike:
            fault = audit.model_fault(model, plays)
        elif fault := audit.draws_fault(model, plays):
            fault = audit.model_fault(model, plays) or fault  # which says more
        return fault and f"its model was set aside, as it {fault}"

    def twin_fault(self, plays: list[Play]) -> str | None:
        twin = self.new_twin()
        fault = twin and self.audit.twin_fault(twin, plays)
        return f"its twin was set aside, as it {fault}" if fault else None

    def fault_along(self, policy: Chooser, seed: int, used_twin: bool) -> str | None:
        """Whether what stood in for the environment differs from it where a policy goes."""
        plays = [self.audit.play(seed, max(POLICY_STEPS, self.spec.max_episode_steps + 1), policy)]
        fault = self.model and self.model_fault(self.model, plays)
        own_twin = used_twin and not (self.model and self.model.steps_alike)
        return fault or (self.twin_fault(plays) if own_twin else None)

    def require_model(self) -> Model:
        if self.model is None:
            raise Unsuitable(
                f"it needs the environment's model, but {self.set_aside or 'has none'}"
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

    def truth(self, prediction: Prediction, index: Adapter) -> Truth:
        if (key := pickle.dumps(dict(prediction))) not in self.truths:
            self.truths[key] = find_truth(prediction, self.require_model(), index)
        return self.truths[key]

    def observation_table(self, adapter: Adapter) -> NDArray[Any] | None:
        """Each state's observation in an agent's form, if they are sound and not too many."""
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
        """The forms of the observations and actions of a plugin's twin, if there is a sound one."""
        if self.new_twin() is None:
            return None
        if "twin" not in self.verdicts:
            with isolated_globals(0):  # only a process's first run gets here
                guided = self.audit.guided_plays(self.model) if self.model else ()
                plays = [self.audit.play(1, RANDOM_STEPS), *(() if self.trusted else guided)]
                self.verdicts["twin"] = self.twin_fault(plays)
        if self.verdicts["twin"]:
            self.set_aside = self.set_aside or self.verdicts["twin"]
            return None
        seen = adapt_observations(self.env.observation_space, TWIN_FORMS)
        return seen.form, adapt_actions(self.env.action_space, TWIN_FORMS).form

    @functools.cached_property
    def vectors(self) -> NDArray[np.float32] | None:
        """Each index's observation as a vector, if they are not too many."""
        space = self.env.observation_space
        if not 0 < size(space) <= min(MOST_VECTORS, MAX_SIZE // flatdim(space)):
            return None
        observations = map(unindexer(space, size(space)), range(size(space)))
        return np.array(list(map(adapt_observations(space, [Form.VECTOR]).convert, observations)))

    def twin(self, observations: Adapter, actions: Adapter) -> CheckedTwin | None:
        """A new twin, if there is one, with what gives it an agent's forms and checks them."""
        space: Any = actions.space
        seen, taken = (
            native_form(each.space) if each.form is Form.RAW else each.form
            for each in (observations, actions)
        )
        if self.shows_window:
            return None
        if self.model is not None and self.model.steps_alike:
            if taken is not Form.INDEX or (table := self.observation_table(observations)) is None:
                return None
            tabled = lower(TableTwin(self.model, table))
            legal = MaskActions(tabled) if self.spec.masked else IndexActions(int(space.n))
            return tabled, legal, TableObservations()
        if self.spec.masked or self.twin_forms is None or self.twin_forms[1] is not taken:
            return None
        shown: ObservationCheck
        if self.twin_forms[0] is seen:
            shown = observation_check(observations.space)
        elif (self.twin_forms[0], seen) == (Form.INDEX, Form.VECTOR) and self.vectors is not None:
            shown = RowObservations(self.vectors)
        else:
            return None
        if not (twin := self.new_twin()):
            return None
        if taken is Form.INDEX:
            return twin, IndexActions(int(space.n)), shown
        return twin, VectorActions(space.low, space.high), shown

    def close(self) -> None:
        if self.model or self.has_twin:
            self.env.close()


class StandInCache:
    """Keeps the stand-ins of the last few environments.

    Where local code is imported anew for each run, only their `verdicts` can outlive the run.
    """

    def __init__(self, registry: Registry, verdicts: dict[bytes, Any] | None = None) -> None:
        self.registry, self.verdicts = registry, {} if verdicts is None else verdicts
        self.kept: dict[bytes, StandIns] = {}

    def of(self, spec: EnvSpec) -> StandIns:
        key = spec.digest()
        found = self.kept.pop(key, None)
        self.kept[key] = found or StandIns(self.registry, spec, self.verdicts.setdefault(key, {}))
        if len(self.kept) > KEPT:
            self.kept.pop(next(iter(self.kept))).close()
        return self.kept[key]

    def close(self) -> None:
        while self.kept:
            self.kept.popitem()[1].close()
