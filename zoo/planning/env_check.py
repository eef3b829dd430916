"""Checks a matchup's environment, and finds out how its runs must handle it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from zoo.config import schema
from zoo.config.document import KeyPath
from zoo.config.plugin_files import PluginFiles
from zoo.config.wrappers import Placed
from zoo.environments.checks.digests import Digests, differing
from zoo.environments.checks.dry_runs import MORE_SECONDS, EnvProblem, WrappedEnvInfo
from zoo.environments.dataset_files import Columns
from zoo.environments.making import NO_LIMIT
from zoo.environments.registrations import find_env, pending_registrars
from zoo.environments.true_values import function_paths
from zoo.interface.errors import BadInput
from zoo.planning import env_questions
from zoo.planning.env_check_process import Context, Crashed, EnvCheckProcess
from zoo.planning.env_questions import Problematic, Registered
from zoo.provenance.keys import plain
from zoo.records.spec import Budget, DatasetSpec, EnvSpec, Handling, Prediction, RunSpec, Score

# The episode limit for an environment that has none.
LIMIT_WITH_MODEL, LIMIT_WITHOUT = 1_000, 10_000
IMPORTS = 10  # of an environment's local code, that are compared at most
SECOND_INSTANCE = 10  # times what the first took, and as many seconds: then a second has hung


@dataclass(frozen=True)
class CheckedEnv:
    """A matchup's environments, for training and for scoring."""

    place: KeyPath
    context: Context
    spec: EnvSpec
    eval_spec: EnvSpec
    held_out: bool
    n_states: int | None  # of the model that scores, if there is one
    handling: Handling  # as far as the bare environment tells
    limit_imposed: bool
    registration: Mapping[str, Any]  # what the id stands for
    modules: frozenset[str]  # the code behind it, its model and its twin
    registrars: frozenset[str]  # the plugins to load for its id
    inexact_twin: bool
    recording: Columns | None = None
    dataset: DatasetSpec | None = None


class EnvChecker:
    """Its methods report to the document and return None on a fault, or raise Crashed."""

    def __init__(self, plugins: PluginFiles, inspector: EnvCheckProcess) -> None:
        self.plugins, self.inspector = plugins, inspector
        self.document, self.registry = plugins.document, plugins.registry

    def check(self, place: KeyPath, config: schema.MatchupConfig) -> CheckedEnv | None:
        try:
            return self.describe(place, config)
        except Problematic as error:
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
        context = self.context(name, config, {plugin.module for plugin in registrars})
        ask = self.inspector.ask
        registered = ask(context, env_questions.registered, name, 0)
        self.require_same_imports(context, name, registered)

        limit = config.max_episode_steps or registered.limit
        spec = EnvSpec(registered.id, config.env_kwargs, limit or NO_LIMIT, config.action_masks)
        eval_spec = replace(spec, kwargs={**config.env_kwargs, **config.eval_env_kwargs})
        training = scoring = ask(context, env_questions.built, spec, "env_kwargs", spec.kwargs)
        if held_out := self.differ(spec.kwargs, eval_spec.kwargs):
            own = config.eval_env_kwargs
            scoring = ask(context, env_questions.built, eval_spec, "eval_env_kwargs", own)
            if (before := list(training.interface[:2])) != (after := list(scoring.interface[:2])):
                change = f"from {tuple(before)} to {tuple(after)}"
                problem = f"these change the spaces {change}. Keep them the same."
                raise Problematic({("eval_env_kwargs",): problem})

        modules = {*registered.modules, *training.modules, *scoring.modules}
        # An agent's file that merely imports a library of environments has no part in them.
        providers = {each.plugin for each in self.registry.all_agents()}
        modules.update(plugin.module for plugin in registrars if plugin not in providers)
        offered = any(each.n_states or each.has_twin for each in (training, scoring))
        handling = Handling(has_stand_ins=offered)
        if drawn := training.drawn or scoring.drawn:  # a twin is made of one instance only
            handling = handling.without_stand_ins(f"its twin was set aside, as {drawn} is random")
        imposed = LIMIT_WITH_MODEL if training.n_states else LIMIT_WITHOUT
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

    def differ(self, first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
        """An object from Python counts by its content, which its `repr` may abridge."""
        objects = [self.inspector.objects.pack(each)[1] for each in (first, second)]
        return bool(plain(first) != plain(second) or objects[0] != objects[1])

    def context(self, name: str, config: schema.MatchupConfig, registrars: set[str]) -> Context:
        registry, objects, local = self.registry, self.inspector.objects, self.plugins.local
        askers = registry.implementers("zoo_model", "zoo_twin")
        plugins = self.plugins.needed(
            {*registrars, *self.plugins.ambient, *(p.module for p in askers)}
        )
        parcel = objects.registrations.get(name)
        shipped = [parcel] if parcel and not registrars else []
        lister = registry.environments.get(name)
        options = [config.env_kwargs, config.eval_env_kwargs]
        is_ours = (
            lister is not None
            and all(
                each.is_built_in for each in (lister, *askers, *registry.registrars.get(name, []))
            )
            and not (plugins or objects.pack(options)[1])
            and not any(local.packed_objects[each].has_code for each in shipped)
        )
        return Context(name, (*shipped, *plugins), config.patience, is_ours)

    def require_same_imports(self, context: Context, name: str, first: Registered) -> None:
        """Each run imports local code anew, and each worker imports installed code."""

        def imported(attempt: int, in_new_process: bool) -> Digests:
            if in_new_process:
                self.inspector.restart()
            return self.inspector.ask(context, env_questions.registered, name, attempt).data

        if context.is_ours:
            return
        unpublished = any(map(self.plugins.sources.is_unpublished, first.modules))
        deadline = time.monotonic() + MORE_SECONDS
        for attempt in range(1, IMPORTS):  # a random layout may have few variants
            found = imported(attempt, unpublished and attempt == 1)
            if attempt == 1 and differing(first.data, found):
                # The first answer may be from a process in which the module had been at work.
                first, found = replace(first, data=imported(-1, True)), imported(-2, True)
            if names := differing(first.data, found):
                raise BadInput(differs_between_imports(name, names))
            if unpublished or time.monotonic() > deadline:
                break

    def wrapped(
        self, checked: CheckedEnv, wrappers: Sequence[Placed], score: Score | None
    ) -> tuple[WrappedEnvInfo, Handling] | None:
        """The environment in these wrappers, and how runs must handle that."""
        specs = tuple(wrapper for wrapper, _ in wrappers)
        envs = checked.spec, checked.eval_spec
        spec = RunSpec("", {}, *envs, Budget(1), specs, score, checked.held_out)
        objects = self.inspector.objects.pack(specs)[1]
        ours = not objects and all(each.path.startswith("gymnasium.wrappers.") for each in specs)
        context = replace(checked.context, is_ours=checked.context.is_ours and ours)
        for wrapper, place in wrappers:
            if checked.limit_imposed and wrapper.path == "gymnasium.wrappers.TimeLimit":
                advice = "this limits only training. For scores too, set 'max_episode_steps'."
                self.document.warn(place, advice)
        try:
            stack = self.inspector.ask(context, env_questions.stack, spec)
            handling = replace(checked.handling, score_depth=stack.score_depth)
            if not context.is_ours:
                handling = self.handling(checked, context, replace(spec, handling=handling))
        except EnvProblem as fault:
            key = fault.culprit
            at = wrappers[key][1] if isinstance(key, int) else (*checked.place, key)
            self.document.report(at, fault.message)
            return None
        return stack, handling

    def handling(self, checked: CheckedEnv, context: Context, spec: RunSpec) -> Handling:
        """In any doubt whether a second instance is the same, and leaves the first alone."""
        name, handling = spec.env.id, spec.handling
        if (alone := self.inspector.ask(context, env_questions.alone, spec)) is None:
            return handling
        try:
            hurried = replace(context, patience=SECOND_INSTANCE * (1 + alone.seconds))
            pair = self.inspector.ask(hurried, env_questions.together, spec)
        except Crashed:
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
            problem = f"{layout[0]} differs between instances of {name}, so these options would"
            fix = "Draw it from self.np_random, or give it a seed."
            raise EnvProblem("eval_env_kwargs", f"{problem} not be all that differs. {fix}")
        stands_in = handling.has_stand_ins and not (spec.wrappers or spec.score)
        if (
            len({each.events for each in (alone.first, pair.first, pair.second)}) > 1
            and not stands_in
        ):
            problem = (
                f"{name} differs between runs with one seed, so its scores cannot be repeated."
            )
            fix = "Have it call super().reset(seed=seed), and draw only from self.np_random."
            self.document.warn((*checked.place, "env"), f"{problem} {fix}")
        doubt = not alike or alone.changes_shared_data
        return replace(handling, one_instance=doubt and not stands_in)

    def prediction_problem(self, checked: CheckedEnv, prediction: Prediction) -> str | None:
        is_ours = checked.context.is_ours and not function_paths(prediction)
        context = replace(checked.context, is_ours=is_ours)
        return self.inspector.ask(
            context, env_questions.prediction_problem, checked.spec, prediction
        )


def differs_between_imports(name: str, names: Sequence[str]) -> str:
    what = f"{names[0]} comes out" if names else "it comes out"
    return (
        f"each run would play another {name}: {what} differently each time that its code is "
        "imported. Give a seed to whatever draws it."
    )
