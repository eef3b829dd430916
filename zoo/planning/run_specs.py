"""Builds the spec and the key of each entry's runs."""

import pkgutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from zoo.config.agents import EntryConfig
from zoo.config.plugin_files import PluginFiles
from zoo.config.python_objects import ObjectPacker
from zoo.environments import true_values
from zoo.environments.checks.before_training import WrappedEnvInfo
from zoo.environments.task import task_for
from zoo.importing.process_state import modules_in
from zoo.interface.agent import Planner, SelfTrainingAgent, honours_masks
from zoo.interface.errors import Unsuitable
from zoo.planning.compatibility import require_compatible
from zoo.planning.env_check import CheckedEnv
from zoo.provenance.keys import ENGINE, Provenance, hashed, provenance_of, settings_of
from zoo.records.json_data import to_json_data
from zoo.records.matchup import Entry
from zoo.records.spec import Budget, PackedSpec, RunSpec
from zoo.registry.defaults import fixed, resolve


class RunSpecBuilder:
    """Collects the specs of a plan's runs, by key."""

    def __init__(self, plugins: PluginFiles, objects: ObjectPacker, engine: str) -> None:
        self.plugins, self.objects, self.engine = plugins, objects, engine
        self.sources, self.local = plugins.sources, plugins.local
        self.specs: dict[str, RunSpec] = {}
        self.packed: dict[str, PackedSpec] = {}
        # A key can have several, because a file can describe the same run in several ways.
        self.provenances: dict[str, list[Provenance]] = {}

    def add_entry(
        self, entry: EntryConfig, checked: CheckedEnv, stack: WrappedEnvInfo, template: RunSpec
    ) -> Entry:
        """Add an entry's runs. Raises an exception if its agent cannot work on the environment.

        `stack` describes the environment inside the entry's wrappers.
        """
        assert entry.agent is not None
        cls, wrappers = entry.agent.cls, tuple(wrapper for wrapper, _ in entry.wrappers)
        spec = replace(template, agent=entry.agent.name, given=entry.given, wrappers=wrappers)
        spec = replace(spec, files=(*spec.files, *entry.files))
        if stack.mask_problem:
            raise Unsuitable(stack.mask_problem)
        unmasked = spec.env.masked and not honours_masks(cls, fixed(cls, entry.given))
        if unmasked:
            env, eval_env = (replace(each, masked=False) for each in (spec.env, spec.eval_env))
            spec = replace(spec, env=env, eval_env=eval_env)
        require_compatible(cls, checked, stack, spec, template)
        task = task_for(cls, stack.interface, spec, checked.n_states)[0]
        params = resolve(cls, task, entry.given)

        modules = {*(base.__module__ for base in cls.__mro__), *cls.modules(params)}
        if self.local.owns(provider := entry.agent.plugin.module):
            modules.add(provider)
        if provider in self.local.packed_objects:
            spec = replace(spec, plugins=(provider,))
        needs_real_env = (
            wrappers or spec.score or spec.env.masked or issubclass(cls, SelfTrainingAgent)
        )
        provenance = self.add(spec, params, checked, modules, on_twin=not needs_real_env)
        return Entry(
            label=entry.label,
            agent=spec.agent,
            params=provenance.params,
            versions=provenance.versions,
            reference=issubclass(cls, Planner),
            key=provenance.key,
            unmasked=unmasked,
            family=entry.family,
            varied=to_json_data({name: entry.given[name] for name in entry.grid}),
            tuned=entry.tuned.model_dump() if entry.tuned else None,
            max_seeds=entry.max_seeds,
            note=cls.note(params),
        )

    def add_survey(self, checked: CheckedEnv, stack: WrappedEnvInfo, template: RunSpec) -> str:
        """Add the run that measures the random baselines, and return its key. It has no budget."""
        spec = RunSpec("", {}, template.env, template.eval_env, Budget(1), survey=True)
        kept = ["score", "prediction", "final_episodes", "timeout", "patience", "files"]
        kept += ["held_out", "handling"]
        # Wrappers are left out only where the model gives the scores and they cannot change them.
        if not (stack.passive and checked.n_states) or template.score:
            kept.append("wrappers")
        spec = replace(spec, **{name: getattr(template, name) for name in kept})
        return self.add(spec, {}, checked, set(), on_twin=True).key

    def identity(self, checked: CheckedEnv, template: RunSpec) -> dict[str, Any]:
        """The settings that two matchups must share for their rows to be merged on one board."""
        settings = settings_of(template)
        del settings["use"], settings["given"]
        code = self.sources.fingerprint(frozenset(self.task_modules(template, checked)))
        facts = hashed([code.digests, to_json_data(checked.registration)])
        return {**settings, "the environment's code": facts[:12]}

    def task_modules(self, spec: RunSpec, checked: CheckedEnv) -> set[str]:
        """The modules of a run's environment, wrappers, given policies and Python objects."""
        paths = [wrapper.path for wrapper in spec.wrappers]
        if spec.prediction:
            paths += true_values.function_paths(spec.prediction)
        named = (module for path in paths for module in modules_of_path(path))
        return {
            *self.environment_modules(spec, checked),
            *named,
            *self.objects.modules_used_by(spec),
        }

    def environment_modules(self, spec: RunSpec, checked: CheckedEnv) -> set[str]:
        registration = [
            each
            for each in self.packed_registration(checked)
            if self.local.packed_objects[each].has_code
        ]
        given = self.objects.modules_used_by([spec.env, spec.eval_env])
        return {*checked.modules, *self.plugins.side_effect_modules, *registration, *given}

    def packed_registration(self, checked: CheckedEnv) -> list[str]:
        """The module with the caller's packed registration, unless a plugin registers the id."""
        module = self.objects.registrations.get(checked.spec.id)
        return [module] if module and not checked.registrars else []

    def add(
        self,
        spec: RunSpec,
        params: Mapping[str, Any],
        checked: CheckedEnv,
        modules: Iterable[str],
        on_twin: bool,
    ) -> Provenance:
        """Compute a run's key, and store its spec if the key is new."""
        roots = {ENGINE, *modules, *self.task_modules(spec, checked)}
        code = self.sources.fingerprint(frozenset(roots))
        facts = {f"the registration of {spec.env.id}": checked.registration}
        if checked.inexact_twin and on_twin:
            facts["the engine"] = {"engine": self.engine}
        facts["how its instances are handled"] = vars(spec.handling)
        if spec.score:  # the goal decides between deterministic and stochastic deployment
            facts["the score's goal"] = {"goal": spec.score.goal}
        # The order counts, because two objects of the same name could trade places.
        if packed_objects := self.objects.modules_used_by(spec):
            facts["the Python objects"] = {"in order": packed_objects}
        provenance = provenance_of(spec, params, code, facts)
        if (key := provenance.key) not in self.specs:
            files = self.plugins.plugins_among(roots | checked.registrars)
            env_modules = self.environment_modules(spec, checked)
            env_files = self.plugins.plugins_among(env_modules | checked.registrars)
            registration = self.packed_registration(checked)
            self.specs[key] = spec = replace(
                spec,
                plugins=(*registration, *files, *spec.plugins),
                env_plugins=(*registration, *env_files),
                modules=code.modules,
                uses_torch="torch" in code.versions,
                env_modules=tuple(sorted(filter(self.local.owns, env_modules))),
            )
            self.packed[key] = PackedSpec(
                self.objects.dumps(spec),
                spec.timeout,
                spec.patience,
                spec.handling.shares_simulator,
            )
        self.provenances.setdefault(key, []).append(provenance)
        return provenance


def modules_of_path(path: str) -> set[str]:
    """The module that a dotted path names, and those that define what it finds there."""
    found, parts = pkgutil.resolve_name(path), path.replace(":", ".").split(".")
    prefixes = (".".join(parts[:n]) for n in range(len(parts) - 1, 0, -1))
    named = next(prefix for prefix in prefixes if prefix in sys.modules)
    return {named, *modules_in(found)}
