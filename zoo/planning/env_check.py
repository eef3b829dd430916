"""Checks a matchup's environment, and finds out how its runs must handle it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from zoo.config import schema
from zoo.config.document import KeyPath
from zoo.config.plugin_files import PluginFiles
from zoo.config.wrappers import PlacedWrapper
from zoo.environments.checks.before_training import MORE_SECONDS, EnvProblem, WrappedEnvInfo
from zoo.environments.checks.digests import Digests, differing
from zoo.environments.dataset_files import Columns
from zoo.environments.episode_limits import NO_LIMIT, default_limit
from zoo.environments.registrations import find_env, pending_registrars
from zoo.environments.true_values import function_paths
from zoo.interface.errors import BadInput
from zoo.planning import env_inspection
from zoo.planning.env_check_process import CheckContext, EnvCheckProcess, EnvCrashed
from zoo.planning.env_inspection import EnvProblems, RegistrationFacts
from zoo.records.json_data import to_json_data
from zoo.records.spec import Budget, DatasetSpec, EnvSpec, Handling, Prediction, RunSpec, Score

MAX_IMPORTS = 10  # the most imports of an environment's code that are compared
HANG_FACTOR = 10  # a second instance has hung after this × (1 + the first's seconds)


@dataclass(frozen=True)
class CheckedEnv:
    """What the checks found out about a matchup's training and scoring environments."""

    place: KeyPath
    context: CheckContext
    spec: EnvSpec
    eval_spec: EnvSpec
    held_out: bool  # whether `eval_spec` differs from `spec`
    n_states: int | None  # of the model that scores, if there is one
    handling: Handling  # according to the environment without wrappers
    limit_imposed: bool
    registration: Mapping[str, Any]  # the entry point, options and wrappers of its id
    modules: frozenset[str]  # the modules of the environment, its model and its twin
    registrars: frozenset[str]  # the plugins to load for its id
    inexact_twin: bool
    recording: Columns | None = None  # the dataset's content
    dataset: DatasetSpec | None = None


class EnvChecker:
    """Checks environments by putting questions to an `EnvCheckProcess`.

    `check` and `check_wrappers` report a problem to the document and return None. Any method raises
    EnvCrashed if the environment ends or hangs that process.
    """

    def __init__(self, plugins: PluginFiles, process: EnvCheckProcess) -> None:
        self.plugins, self.process = plugins, process
        self.document, self.registry = plugins.document, plugins.registry

    def check(self, place: KeyPath, config: schema.MatchupConfig) -> CheckedEnv | None:
        try:
            return self.describe(place, config)
        except EnvProblems as error:
            for at, problem in error.problems.items():
                self.document.report((*place, *at), problem)
        except BadInput as error:
            self.document.report((*place, "env"), str(error))
        return None

    def describe(self, place: KeyPath, config: schema.MatchupConfig) -> CheckedEnv:
        imports_code = ":" in config.env or pending_registrars(config.env)
        name = config.env if imports_code else find_env(config.env)[0]
        bare = name.rpartition(":")[2].casefold()
        found = (v for k, v in self.registry.registrars.items() if k.casefold() == bare)
        if len(registrars := next(found, [])) > 1:
            plugins = " and ".join(map(str, registrars))
            raise BadInput(f"'{name}' is registered by {plugins}. Rename one.")
        context = self.make_context(name, config, {plugin.module for plugin in registrars})
        ask = self.process.ask
        registered = ask(context, env_inspection.describe_registration, name, 0)
        self.require_same_imports(context, name, registered)

        limit = config.max_episode_steps or registered.limit
        spec = EnvSpec(registered.id, config.env_kwargs, limit or NO_LIMIT, config.action_masks)
        eval_spec = replace(spec, kwargs={**config.env_kwargs, **config.eval_env_kwargs})
        training = scoring = ask(
            context, env_inspection.describe_env, spec, "env_kwargs", spec.kwargs
        )
        if held_out := self.options_differ(spec.kwargs, eval_spec.kwargs):
            own = config.eval_env_kwargs
            scoring = ask(context, env_inspection.describe_env, eval_spec, "eval_env_kwargs", own)
            if (before := list(training.interface[:2])) != (after := list(scoring.interface[:2])):
                change = f"from {tuple(before)} to {tuple(after)}"
                problem = f"these options change the spaces {change}. Keep them the same."
                raise EnvProblems({("eval_env_kwargs",): problem})

        modules = {*registered.modules, *training.modules, *scoring.modules}
        # An agent's file that only imports a library of environments is not part of their code.
        providers = {each.plugin for each in self.registry.all_agents()}
        modules.update(plugin.module for plugin in registrars if plugin not in providers)
        offered = any(each.n_states or each.has_twin for each in (training, scoring))
        handling = Handling(has_stand_ins=offered)
        # A twin copies one instance, so it cannot stand in if instances differ.
        if attribute := training.random_attribute or scoring.random_attribute:
            reason = f"its twin was set aside, as {attribute} is random"
            handling = handling.without_stand_ins(reason)
        imposed = default_limit(has_model=bool(training.n_states))
        return CheckedEnv(
            place,
            context,
            replace(spec, max_episode_steps=limit or imposed),
            replace(eval_spec, max_episode_steps=limit or imposed),
            held_out,
            n_states=scoring.n_states if scoring.has_masks or not spec.masked else None,
            handling=handling,
            limit_imposed=limit is None,
            registration=registered.facts,
            modules=frozenset(modules),
            registrars=frozenset(plugin.module for plugin in registrars),
            inexact_twin=training.inexact_twin,
        )

    def options_differ(self, first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
        """Whether two sets of options differ. Python objects are compared by content."""
        objects = [self.process.objects.modules_used_by(each) for each in (first, second)]
        return bool(to_json_data(first) != to_json_data(second) or objects[0] != objects[1])

    def make_context(
        self, name: str, config: schema.MatchupConfig, registrars: set[str]
    ) -> CheckContext:
        registry, objects, local = self.registry, self.process.objects, self.plugins.local
        stand_in_plugins = registry.implementers("zoo_model", "zoo_twin")
        plugins = self.plugins.plugins_among(
            {*registrars, *self.plugins.side_effect_modules, *(p.module for p in stand_in_plugins)}
        )
        registration = objects.registrations.get(name)
        packed = [registration] if registration and not registrars else []
        listed_by = registry.environments.get(name)
        options = [config.env_kwargs, config.eval_env_kwargs]
        is_trusted = (
            listed_by is not None
            and all(
                each.is_built_in
                for each in (listed_by, *stand_in_plugins, *registry.registrars.get(name, []))
            )
            and not (plugins or objects.modules_used_by(options))
            and not any(local.packed_objects[each].has_code for each in packed)
        )
        return CheckContext(name, (*packed, *plugins), config.patience, is_trusted)

    def require_same_imports(
        self, context: CheckContext, name: str, first: RegistrationFacts
    ) -> None:
        """Raise BadInput if the environment's data differs each time that its code is imported.

        Each run imports local code anew, and each worker imports installed code, so they would not
        share one environment.
        """

        def imported(attempt: int, in_new_process: bool) -> Digests:
            if in_new_process:
                self.process.restart()
            return self.process.ask(
                context, env_inspection.describe_registration, name, attempt
            ).data

        if context.is_trusted:
            return
        unpublished = any(map(self.plugins.sources.is_unpublished, first.modules))
        deadline = time.monotonic() + MORE_SECONDS
        for attempt in range(1, MAX_IMPORTS):  # a random layout may have few variants
            found = imported(attempt, unpublished and attempt == 1)
            if attempt == 1 and differing(first.data, found):
                # The first answer may come from a process that had already used the module.
                first, found = replace(first, data=imported(-1, True)), imported(-2, True)
            if names := differing(first.data, found):
                raise BadInput(differs_between_imports(name, names))
            if unpublished or time.monotonic() > deadline:
                break

    def check_wrappers(
        self, checked: CheckedEnv, wrappers: Sequence[PlacedWrapper], score: Score | None
    ) -> tuple[WrappedEnvInfo, Handling] | None:
        """Check the environment inside these wrappers, and decide how runs must handle it."""
        specs = tuple(wrapper for wrapper, _ in wrappers)
        envs = checked.spec, checked.eval_spec
        spec = RunSpec("", {}, *envs, Budget(1), specs, score, checked.held_out)
        objects = self.process.objects.modules_used_by(specs)
        ours = not objects and all(each.path.startswith("gymnasium.wrappers.") for each in specs)
        context = replace(checked.context, is_trusted=checked.context.is_trusted and ours)
        for wrapper, place in wrappers:
            if checked.limit_imposed and wrapper.path == "gymnasium.wrappers.TimeLimit":
                advice = "this limits only training. For scores too, set 'max_episode_steps'."
                self.document.warn(place, advice)
        try:
            stack = self.process.ask(context, env_inspection.try_wrappers, spec)
            handling = replace(checked.handling, score_depth=stack.score_depth)
            if not context.is_trusted:
                handling = self.compare_instances(
                    checked, context, replace(spec, handling=handling)
                )
        except EnvProblem as fault:
            key = fault.culprit
            at = wrappers[key][1] if isinstance(key, int) else (*checked.place, key)
            self.document.report(at, fault.message)
            return None
        return stack, handling

    def compare_instances(
        self, checked: CheckedEnv, context: CheckContext, spec: RunSpec
    ) -> Handling:
        """Compare two instances of the environment, to decide whether a second one can score.

        The second must behave like the first and must not disturb it. In any doubt, the training
        instance scores too.
        """
        name, handling = spec.env.id, spec.handling
        if (alone := self.process.ask(context, env_inspection.try_one_instance, spec)) is None:
            return handling
        try:
            with_time_limit = replace(context, patience=HANG_FACTOR * (1 + alone.seconds))
            pair = self.process.ask(with_time_limit, env_inspection.try_two_instances, spec)
        except EnvCrashed:
            pair = None
        alike = pair is not None and pair.first == pair.second
        if pair is None or (
            alike and pair.first == alone.first and pair.interleaved != alone.again
        ):
            if checked.held_out:
                problem = f"instances of {name} share a simulator, so there can be no second one"
                raise EnvProblem("eval_env_kwargs", f"{problem} with other options. Remove these.")
            reason = "its model or twin was set aside, as its instances share a simulator"
            handling = handling.without_stand_ins(reason)
            return replace(handling, one_instance=True, shares_simulator=True)
        if alike and pair.first != alone.first:
            raise EnvProblem(
                "env", differs_between_imports(name, alone.first.layout_differences(pair.first))
            )

        layout = pair.first.layout_differences(pair.second)
        if checked.held_out and layout and pair.first.events != pair.second.events:
            problem = f"{layout[0]} differs between instances of {name}, so scoring would"
            fix = "Draw it from self.np_random, or give it a seed."
            raise EnvProblem(
                "eval_env_kwargs", f"{problem} differ by more than these options. {fix}"
            )
        uses_stand_in = handling.has_stand_ins and not (spec.wrappers or spec.score)
        repeatable = alone.first.events == pair.first.events == pair.second.events
        if not repeatable and not uses_stand_in:
            problem = (
                f"{name} differs between runs with one seed, so its scores cannot be repeated."
            )
            fix = "Have it call super().reset(seed=seed), and draw only from self.np_random."
            self.document.warn((*checked.place, "env"), f"{problem} {fix}")
        doubt = not alike or alone.changes_shared_data
        return replace(handling, one_instance=doubt and not uses_stand_in)

    def prediction_problem(self, checked: CheckedEnv, prediction: Prediction) -> str | None:
        is_trusted = checked.context.is_trusted and not function_paths(prediction)
        context = replace(checked.context, is_trusted=is_trusted)
        return self.process.ask(
            context, env_inspection.prediction_problem, checked.spec, prediction
        )


def differs_between_imports(name: str, names: Sequence[str]) -> str:
    what = f"{names[0]} comes out" if names else "it comes out"
    return (
        f"each run would play another {name}: {what} differently each time that its code is "
        "imported. Give a seed to whatever draws it."
    )
