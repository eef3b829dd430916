"""Reads and checks each matchup of a file, and plans the runs of its entries."""

from collections.abc import Sequence
from dataclasses import replace

from zoo.config import schema
from zoo.config.agent_patterns import expand_pattern
from zoo.config.agents import EntryConfig, EntryReader, check_label, read_files
from zoo.config.document import KeyPath
from zoo.config.plugin_files import EntryFailure, PluginFiles
from zoo.config.top_level_keys import limit_runs
from zoo.config.wrappers import PlacedWrapper, read_wrappers
from zoo.interface.errors import summarise
from zoo.planning.env_check import CheckedEnv, EnvChecker
from zoo.planning.env_check_process import EnvCheckProcess, EnvCrashed
from zoo.planning.predict_and_dataset import check_predict_and_dataset
from zoo.planning.run_specs import RunSpecBuilder
from zoo.provenance.keys import hashed
from zoo.records.matchup import Entry, Matchup
from zoo.records.spec import Budget, RunSpec

# The keys of a matchup that its runs' specs take over unchanged.
COPIED_KEYS = ("score", "evaluations", "eval_episodes", "final_episodes", "timeout", "patience")


class MatchupPlanner:
    """Turns each matchup's settings into a `Matchup`, and collects its runs in `runs`."""

    def __init__(
        self, file: schema.FileConfig, plugins: PluginFiles, process: EnvCheckProcess, engine: str
    ) -> None:
        objects, self.checker = process.objects, EnvChecker(plugins, process)
        self.file, self.document, self.registry = file, plugins.document, plugins.registry
        self.objects = objects
        self.reader = EntryReader(plugins, objects, file.agents)
        self.runs = RunSpecBuilder(plugins, objects, engine)
        self.files = read_files(self.document, ("files",), file.files)
        self.failures: dict[str, EntryFailure] = {}
        self.listed: dict[str, list[EntryConfig]] = {}
        self.n_runs = 0

    def read_file(self, only: Sequence[str], faulty: set[str]) -> list[Matchup]:
        self.reader.define_labels()
        if self.file.baseline is not None:
            self.reader.read(self.file.baseline, ("baseline",))
        if not self.file.matchups and "matchups" not in faulty:
            problem = "there are no matchups. Add 'matchups:'; `zoo init` writes an example."
            self.document.report(("matchups",), problem)
        for name in set(only) - set(self.file.matchups):
            self.document.report(("matchups",), schema.unknown("matchup", name, self.file.matchups))
        names = [name for name in self.file.matchups if name in only or not only]
        return list(filter(None, map(self.read_matchup, names)))

    def read_matchup(self, name: str) -> Matchup | None:
        document, place = self.document, ("matchups", name)
        check_label(document, place, name)
        data = self.file.matchups[name]
        config, faulty = schema.read_section(document, place, data, schema.MatchupConfig)
        baseline, entries = self.read_entries(place, config)
        if not config.agents and "agents" not in faulty:
            document.report(place, f"'{name}' has no agents. Add, say, 'agents: [random]'.")
        if config.steps and config.episodes:
            document.report((*place, "episodes"), "give 'steps' or 'episodes', not both.")
        elif not (
            config.steps or config.episodes or config.dataset or {"steps", "episodes"} & faulty
        ):
            document.report(place, f"'{name}' has no budget. Add 'steps' or 'episodes'.")
        seeds, self.listed[name] = config.seeds or self.file.seeds, entries
        self.n_runs += sum(min(len(seeds), each.max_seeds or len(seeds)) for each in entries)
        limit_runs(document, place, self.n_runs)
        for each in entries:
            if each.tuned and not set(each.tuned.seeds).isdisjoint(seeds):
                problem = f"'{each.label}' was tuned on some of these seeds, which biases its score"
                document.report(each.place, f"{problem}. Give the matchup other seeds.")
        wrappers = read_wrappers(document, self.objects, (*place, "wrappers"), config.wrappers)
        if not config.env:
            if "env" not in faulty:
                problem = f"'{name}' has no environment. Add, say, 'env: CartPole-v1'."
                document.report(place, problem)
            return None
        if config.predict:
            policies = {key: self.objects.path_of(value) for key, value in config.predict}
            config.predict = config.predict.model_copy(update=policies)
        entries = [replace(each, wrappers=(*(wrappers or ()), *each.wrappers)) for each in entries]
        matchup = outline(name, config, seeds, baseline)
        try:
            checked = self.checker.check(place, config)
            checked = checked and check_predict_and_dataset(self.checker, config, checked)
            if checked is None or wrappers is None:
                return None
            return self.plan_runs(matchup, config, checked, wrappers, entries)
        except EnvCrashed as crash:
            failure = crash_failure(config.env, crash)
            return replace(matchup, entries=[self.failed_row(each, failure) for each in entries])

    def plan_runs(
        self,
        matchup: Matchup,
        config: schema.MatchupConfig,
        checked: CheckedEnv,
        wrappers: Sequence[PlacedWrapper],
        entries: list[EntryConfig],
    ) -> Matchup | None:
        """Plan a matchup's runs, and fill in what the check of its environment has found."""
        if (wrapped := self.checker.check_wrappers(checked, wrappers, config.score)) is None:
            return None
        template = replace(
            self.shared_spec(config, checked),
            wrappers=tuple(each for each, _ in wrappers),
            handling=wrapped[1],
        )
        planned = [self.plan_entry(each, matchup.name, checked, template) for each in entries]
        return replace(
            matchup,
            env=checked.spec.id,
            budget=template.budget.amount,
            max_episode_steps=checked.spec.max_episode_steps,
            limit_imposed=checked.limit_imposed and not config.predict,
            entries=list(filter(None, planned)),
            held_out=checked.held_out,
            survey=self.runs.add_survey(checked, wrapped[0], template),
            identity=self.runs.identity(checked, template),
        )

    def shared_spec(self, config: schema.MatchupConfig, checked: CheckedEnv) -> RunSpec:
        """The part of a run's spec that all of a matchup's entries share."""
        steps = Budget(config.steps or (checked.dataset.rows if checked.dataset else 1))
        budget = Budget(config.episodes, "episodes") if config.episodes else steps
        files = (*self.files, *read_files(self.document, (*checked.place, "files"), config.files))
        settings = {key: getattr(config, key) for key in COPIED_KEYS}
        settings.update(prediction=config.predict, dataset=checked.dataset, files=files)
        envs = checked.spec, checked.eval_spec
        return RunSpec("", {}, *envs, budget, held_out=checked.held_out, **settings)

    def read_entries(
        self, place: KeyPath, config: schema.MatchupConfig
    ) -> tuple[str | None, list[EntryConfig]]:
        """The baseline's label, and the matchup's entries, which include the baseline."""
        own = "baseline" in config.model_fields_set
        item, at = (config.baseline, place) if own else (self.file.baseline, ())
        items = {(*place, "agents", i): each for i, each in enumerate(config.agents)}
        self.reader.enter_matchup({(*at, "baseline"): item, **items})
        baseline = None if item is None else self.reader.read(item, (*at, "baseline"))
        entries: dict[str, EntryConfig] = {}
        named: set[str] = set()  # the labels listed by name, which take precedence over a pattern
        for at, item in items.items():
            matched = expand_pattern(self.reader, item, at)
            listed = [item] if matched is None else matched
            read = (self.reader.read(each, at, baseline) for each in listed)
            for entry in (point for each in read for point in each.points()):
                if matched is not None:
                    entries.setdefault(entry.label, entry)
                    continue
                if entry.valid and entry.label in named:
                    fix = f"Label one of them, as in 'other: {{use: {entry.label}}}'."
                    self.document.report(entry.place, f"'{entry.label}' is listed twice. {fix}")
                entries[entry.label] = entry
                named.add(entry.label)
        if baseline is not None and baseline.grid:
            self.document.report(
                baseline.place, "the baseline is one agent, so it can have no grid."
            )
        elif baseline is not None:
            entries.setdefault(baseline.label, baseline)
        return baseline.label if baseline else None, list(entries.values())

    def plan_entry(
        self, entry: EntryConfig, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Entry | None:
        """Plan an entry's runs, or make it a failed row where its problems allow that."""
        try:
            with self.document.collecting_problems() as problems:
                planned = self.add_entry_runs(entry, name, checked, template)
        except EnvCrashed as crash:
            return self.failed_row(entry, crash_failure(checked.spec.id, crash))
        failure = self.reader.fail_or_report(entry, problems).failure
        return self.failed_row(entry, failure) if failure else planned

    def failed_row(self, entry: EntryConfig, failure: EntryFailure) -> Entry:
        key = hashed([entry.label, failure.error])
        self.failures[key] = failure
        return Entry(entry.label, entry.label, {}, {}, reference=False, key=key)

    def add_entry_runs(
        self, entry: EntryConfig, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Entry | None:
        """Check an entry and add its runs to the plan, or report why not and return None."""
        if not self.reader.is_complete(entry):
            return None
        wrapped = self.checker.check_wrappers(checked, entry.wrappers, template.score)
        if wrapped is None:
            return None
        stack, template = wrapped[0], replace(template, handling=wrapped[1])
        try:
            return self.runs.add_entry(entry, checked, stack, template)
        except (Exception, SystemExit) as error:
            fix = "" if ". " in summarise(error) else " Remove it from this matchup."
            if "baseline" in entry.place[:3]:
                fix = " Give this matchup another 'baseline', or 'baseline: null'."
            problem = (
                f"'{entry.label}' cannot play {checked.spec.id} in '{name}': {summarise(error)}"
            )
            self.document.report(entry.place, f"{problem.rstrip('.')}.{fix}")
            return None


def outline(
    name: str, config: schema.MatchupConfig, seeds: list[int], baseline: str | None
) -> Matchup:
    """A matchup with only what the file says, before its environment has been checked."""
    score = config.score
    return Matchup(
        name=name,
        env=config.env,
        budget=config.episodes or config.steps or 1,
        unit="recorded steps" if config.dataset else "episodes" if config.episodes else "steps",
        max_episode_steps=config.max_episode_steps or 0,
        limit_imposed=False,
        metric=config.metric,
        score="RMS error" if config.predict else score.info if score else "return",
        goal="min" if config.predict else score.goal if score else "max",
        baseline=baseline,
        seeds=seeds,
        entries=[],
        reference=config.reference,
    )


def crash_failure(env_id: str, crash: EnvCrashed) -> EntryFailure:
    error = f"{env_id} failed as it was checked: {crash}"
    return EntryFailure(error, f"{crash.log}\n{error}")
