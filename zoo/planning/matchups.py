"""Reads a file's matchups, one by one, into matchups."""

from collections.abc import Sequence
from dataclasses import replace

from zoo.config import schema
from zoo.config.agents import EntryConfig, EntryReader, check_label, read_files
from zoo.config.document import Document, KeyPath
from zoo.config.limits import MAX_RUNS
from zoo.config.plugin_files import EntryFailure, PluginFiles
from zoo.config.wrappers import Placed, read_wrappers
from zoo.interface.errors import summarise
from zoo.planning.env_check import CheckedEnv, EnvChecker
from zoo.planning.env_check_process import Crashed, EnvCheckProcess
from zoo.planning.predict_and_dataset import check_modes
from zoo.planning.run_specs import RunSpecs
from zoo.provenance.keys import hashed
from zoo.records.matchup import Entry, Matchup
from zoo.records.spec import Budget, RunSpec

SHARED = ("score", "evaluations", "eval_episodes", "final_episodes", "timeout", "patience")


def read_top(document: Document) -> tuple[schema.FileConfig, set[str]]:
    """The file's own keys. Too many runs are refused here, before any code is loaded."""
    data = {} if document.data is None else document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
    file, faulty = schema.read_section(document, (), data, schema.FileConfig)
    runs = 0
    for name, config in file.matchups.items():
        if isinstance(config, dict) and isinstance(agents := config.get("agents"), list):
            seeds = config.get("seeds", file.seeds)
            seeds = len(seeds) if isinstance(seeds, list) else seeds
            runs += len(agents) * (seeds if type(seeds) is int and seeds <= schema.MAX_SEEDS else 0)
            limit_runs(document, ("matchups", name), runs)
    return file, faulty


def limit_runs(document: Document, place: KeyPath, runs: int) -> None:
    if runs > MAX_RUNS:
        document.report(place, f"the file asks for more than {MAX_RUNS:,} runs. Split it.")
        document.check()


class MatchupPlanner:
    def __init__(
        self, file: schema.FileConfig, plugins: PluginFiles, inspector: EnvCheckProcess, engine: str
    ) -> None:
        objects, self.checker = inspector.objects, EnvChecker(plugins, inspector)
        self.file, self.document, self.registry = file, plugins.document, plugins.registry
        self.objects = objects
        self.reader = EntryReader(plugins, objects, file.agents)
        self.runs = RunSpecs(plugins, objects, engine)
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
                problem = f"'{each.label}' was tuned on some of these seeds, which would flatter it"
                document.report(each.place, f"{problem}. Report it on others.")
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
            checked = checked and check_modes(self.checker, config, checked)
            if checked is None or wrappers is None:
                return None
            return self.completed(matchup, config, checked, wrappers, entries)
        except Crashed as crash:
            failure = crash_failure(config.env, crash)
            return replace(matchup, entries=[self.failed(each, failure) for each in entries])

    def completed(
        self,
        matchup: Matchup,
        config: schema.MatchupConfig,
        checked: CheckedEnv,
        wrappers: Sequence[Placed],
        entries: list[EntryConfig],
    ) -> Matchup | None:
        if (wrapped := self.checker.wrapped(checked, wrappers, config.score)) is None:
            return None
        template = replace(
            self.template(config, checked),
            wrappers=tuple(each for each, _ in wrappers),
            handling=wrapped[1],
        )
        planned = [self.entry(each, matchup.name, checked, template) for each in entries]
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

    def template(self, config: schema.MatchupConfig, checked: CheckedEnv) -> RunSpec:
        steps = Budget(config.steps or (checked.dataset.rows if checked.dataset else 1))
        budget = Budget(config.episodes, "episodes") if config.episodes else steps
        files = (*self.files, *read_files(self.document, (*checked.place, "files"), config.files))
        settings = {key: getattr(config, key) for key in SHARED}
        settings.update(prediction=config.predict, dataset=checked.dataset, files=files)
        envs = checked.spec, checked.eval_spec
        return RunSpec("", {}, *envs, budget, held_out=checked.held_out, **settings)

    def read_entries(
        self, place: KeyPath, config: schema.MatchupConfig
    ) -> tuple[str | None, list[EntryConfig]]:
        """The baseline's label, and the matchup's agents with the baseline among them."""
        own = "baseline" in config.model_fields_set
        item, at = (config.baseline, place) if own else (self.file.baseline, ())
        items = {(*place, "agents", i): each for i, each in enumerate(config.agents)}
        self.reader.enter_matchup({(*at, "baseline"): item, **items})
        baseline = None if item is None else self.reader.read(item, (*at, "baseline"))
        entries: dict[str, EntryConfig] = {}
        named: set[str] = set()  # outright, which takes precedence over a pattern
        for at, item in items.items():
            matched = self.reader.expand(item, at)
            listed = [item] if matched is None else matched
            read = (self.reader.read(each, at, baseline) for each in listed)
            for entry in (point for each in read for point in each.points()):
                if matched is not None:
                    entries.setdefault(entry.label, entry)
                    continue
                if entry.sound and entry.label in named:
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

    def entry(
        self, entry: EntryConfig, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Entry | None:
        try:
            with self.document.holding() as problems:
                admitted = self.admit(entry, name, checked, template)
        except Crashed as crash:
            return self.failed(entry, crash_failure(checked.spec.id, crash))
        failure = self.reader.excused(entry, problems).failure
        return self.failed(entry, failure) if failure else admitted

    def failed(self, entry: EntryConfig, failure: EntryFailure) -> Entry:
        key = hashed([entry.label, failure.error])
        self.failures[key] = failure
        return Entry(entry.label, entry.label, {}, {}, reference=False, key=key)

    def admit(
        self, entry: EntryConfig, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Entry | None:
        if not self.reader.is_complete(entry):
            return None
        if (wrapped := self.checker.wrapped(checked, entry.wrappers, template.score)) is None:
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
    """What the file itself says of a matchup, before its environment has been looked at."""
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


def crash_failure(env_id: str, crash: Crashed) -> EntryFailure:
    return EntryFailure(
        error := f"{env_id} failed as it was checked: {crash}", f"{crash.log}\n{error}"
    )
