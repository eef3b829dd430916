"""Reads a file's matchups, one by one, into contests."""

from collections.abc import Sequence
from dataclasses import replace

from zoo.config import schema
from zoo.config.agents import Entries, Entry, check_label, read_files
from zoo.config.document import Document, Place
from zoo.config.limits import MAX_RUNS
from zoo.config.plugin_files import Failure, Plugins
from zoo.config.wrappers import Placed, read_wrappers
from zoo.interface.errors import summarise
from zoo.planning.env_check import CheckedEnv, EnvChecker
from zoo.planning.env_check_process import Crashed, Inspector
from zoo.planning.predict_and_dataset import check_modes
from zoo.planning.run_specs import Compatibility
from zoo.provenance.keys import hashed
from zoo.records.matchup import Contest, Contestant
from zoo.records.spec import Budget, RunSpec

SHARED = ("score", "evaluations", "eval_episodes", "final_episodes", "timeout", "patience")


def read_top(document: Document) -> tuple[schema.File, set[str]]:
    """The file's own keys. Too many runs are refused here, before any code is loaded."""
    data = {} if document.data is None else document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
    file, faulty = schema.read_section(document, (), data, schema.File)
    runs = 0
    for name, matchup in file.matchups.items():
        if isinstance(matchup, dict) and isinstance(agents := matchup.get("agents"), list):
            seeds = matchup.get("seeds", file.seeds)
            seeds = len(seeds) if isinstance(seeds, list) else seeds
            runs += len(agents) * (seeds if type(seeds) is int and seeds <= schema.MAX_SEEDS else 0)
            limit_runs(document, ("matchups", name), runs)
    return file, faulty


def limit_runs(document: Document, place: Place, runs: int) -> None:
    if runs > MAX_RUNS:
        document.report(place, f"the file asks for more than {MAX_RUNS:,} runs. Split it.")
        document.check()


class Planning:
    def __init__(
        self, file: schema.File, plugins: Plugins, inspector: Inspector, engine: str
    ) -> None:
        objects, self.checker = inspector.objects, EnvChecker(plugins, inspector)
        self.file, self.document, self.registry = file, plugins.document, plugins.registry
        self.objects = objects
        self.entries = Entries(plugins, objects, file.agents)
        self.compatibility = Compatibility(plugins, objects, engine)
        self.files = read_files(self.document, ("files",), file.files)
        self.failures: dict[str, Failure] = {}
        self.listed: dict[str, list[Entry]] = {}
        self.runs = 0

    def read_file(self, only: Sequence[str], faulty: set[str]) -> list[Contest]:
        self.entries.define_labels()
        if self.file.baseline is not None:
            self.entries.read(self.file.baseline, ("baseline",))
        if not self.file.matchups and "matchups" not in faulty:
            problem = "there are no matchups. Add 'matchups:'; `zoo init` writes an example."
            self.document.report(("matchups",), problem)
        for name in set(only) - set(self.file.matchups):
            self.document.report(("matchups",), schema.unknown("matchup", name, self.file.matchups))
        names = [name for name in self.file.matchups if name in only or not only]
        return list(filter(None, map(self.read_matchup, names)))

    def read_matchup(self, name: str) -> Contest | None:
        document, place = self.document, ("matchups", name)
        check_label(document, place, name)
        data = self.file.matchups[name]
        matchup, faulty = schema.read_section(document, place, data, schema.Matchup)
        baseline, entries = self.read_entries(place, matchup)
        if not matchup.agents and "agents" not in faulty:
            document.report(place, f"'{name}' has no agents. Add, say, 'agents: [random]'.")
        if matchup.steps and matchup.episodes:
            document.report((*place, "episodes"), "give 'steps' or 'episodes', not both.")
        elif not (
            matchup.steps or matchup.episodes or matchup.dataset or {"steps", "episodes"} & faulty
        ):
            document.report(place, f"'{name}' has no budget. Add 'steps' or 'episodes'.")
        seeds, self.listed[name] = matchup.seeds or self.file.seeds, entries
        self.runs += sum(min(len(seeds), each.max_seeds or len(seeds)) for each in entries)
        limit_runs(document, place, self.runs)
        for each in entries:
            if each.tuned and not set(each.tuned.seeds).isdisjoint(seeds):
                problem = f"'{each.label}' was tuned on some of these seeds, which would flatter it"
                document.report(each.place, f"{problem}. Report it on others.")
        wrappers = read_wrappers(document, self.objects, (*place, "wrappers"), matchup.wrappers)
        if not matchup.env:
            if "env" not in faulty:
                problem = f"'{name}' has no environment. Add, say, 'env: CartPole-v1'."
                document.report(place, problem)
            return None
        if matchup.predict:
            policies = {key: self.objects.path_of(value) for key, value in matchup.predict}
            matchup.predict = matchup.predict.model_copy(update=policies)
        entries = [replace(each, wrappers=(*(wrappers or ()), *each.wrappers)) for each in entries]
        contest = outline(name, matchup, seeds, baseline)
        try:
            checked = self.checker.check(place, matchup)
            checked = checked and check_modes(self.checker, matchup, checked)
            if checked is None or wrappers is None:
                return None
            return self.completed(contest, matchup, checked, wrappers, entries)
        except Crashed as crash:
            failure = crash_failure(matchup.env, crash)
            return replace(contest, contestants=[self.failed(each, failure) for each in entries])

    def completed(
        self,
        contest: Contest,
        matchup: schema.Matchup,
        checked: CheckedEnv,
        wrappers: Sequence[Placed],
        entries: list[Entry],
    ) -> Contest | None:
        if (wrapped := self.checker.wrapped(checked, wrappers, matchup.score)) is None:
            return None
        template = replace(
            self.template(matchup, checked),
            wrappers=tuple(each for each, _ in wrappers),
            handling=wrapped[1],
        )
        contestants = [self.contestant(entry, contest.name, checked, template) for entry in entries]
        return replace(
            contest,
            env=checked.spec.id,
            budget=template.budget.amount,
            max_episode_steps=checked.spec.max_episode_steps,
            limit_imposed=checked.limit_imposed and not matchup.predict,
            contestants=list(filter(None, contestants)),
            held_out=checked.held_out,
            survey=self.compatibility.survey(checked, wrapped[0], template),
            identity=self.compatibility.identity(checked, template),
        )

    def template(self, matchup: schema.Matchup, checked: CheckedEnv) -> RunSpec:
        steps = Budget(matchup.steps or (checked.dataset.rows if checked.dataset else 1))
        budget = Budget(matchup.episodes, "episodes") if matchup.episodes else steps
        files = (*self.files, *read_files(self.document, (*checked.place, "files"), matchup.files))
        settings = {key: getattr(matchup, key) for key in SHARED}
        settings.update(prediction=matchup.predict, dataset=checked.dataset, files=files)
        envs = checked.spec, checked.eval_spec
        return RunSpec("", {}, *envs, budget, held_out=checked.held_out, **settings)

    def read_entries(self, place: Place, matchup: schema.Matchup) -> tuple[str | None, list[Entry]]:
        """The baseline's label, and the matchup's agents with the baseline among them."""
        own = "baseline" in matchup.model_fields_set
        item, at = (matchup.baseline, place) if own else (self.file.baseline, ())
        items = {(*place, "agents", i): each for i, each in enumerate(matchup.agents)}
        self.entries.enter_matchup({(*at, "baseline"): item, **items})
        baseline = None if item is None else self.entries.read(item, (*at, "baseline"))
        entries: dict[str, Entry] = {}
        named: set[str] = set()  # outright, which takes precedence over a pattern
        for at, item in items.items():
            matched = self.entries.expand(item, at)
            listed = [item] if matched is None else matched
            read = (self.entries.read(each, at, baseline) for each in listed)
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

    def contestant(
        self, entry: Entry, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Contestant | None:
        try:
            with self.document.holding() as problems:
                admitted = self.admit(entry, name, checked, template)
        except Crashed as crash:
            return self.failed(entry, crash_failure(checked.spec.id, crash))
        failure = self.entries.excused(entry, problems).failure
        return self.failed(entry, failure) if failure else admitted

    def failed(self, entry: Entry, failure: Failure) -> Contestant:
        key = hashed([entry.label, failure.error])
        self.failures[key] = failure
        return Contestant(entry.label, entry.label, {}, {}, reference=False, key=key)

    def admit(
        self, entry: Entry, name: str, checked: CheckedEnv, template: RunSpec
    ) -> Contestant | None:
        if not self.entries.is_complete(entry):
            return None
        if (wrapped := self.checker.wrapped(checked, entry.wrappers, template.score)) is None:
            return None
        stack, template = wrapped[0], replace(template, handling=wrapped[1])
        try:
            return self.compatibility.admit(entry, checked, stack, template)
        except (Exception, SystemExit) as error:
            fix = "" if ". " in summarise(error) else " Remove it from this matchup."
            if "baseline" in entry.place[:3]:
                fix = " Give this matchup another 'baseline', or 'baseline: null'."
            problem = (
                f"'{entry.label}' cannot play {checked.spec.id} in '{name}': {summarise(error)}"
            )
            self.document.report(entry.place, f"{problem.rstrip('.')}.{fix}")
            return None


def outline(name: str, matchup: schema.Matchup, seeds: list[int], baseline: str | None) -> Contest:
    """What the file itself says of a matchup, before its environment has been looked at."""
    score = matchup.score
    return Contest(
        name=name,
        env=matchup.env,
        budget=matchup.episodes or matchup.steps or 1,
        unit="recorded steps" if matchup.dataset else "episodes" if matchup.episodes else "steps",
        max_episode_steps=matchup.max_episode_steps or 0,
        limit_imposed=False,
        metric=matchup.metric,
        score="RMS error" if matchup.predict else score.info if score else "return",
        goal="min" if matchup.predict else score.goal if score else "max",
        baseline=baseline,
        seeds=seeds,
        contestants=[],
        reference=matchup.reference,
    )


def crash_failure(env_id: str, crash: Crashed) -> Failure:
    return Failure(error := f"{env_id} failed as it was checked: {crash}", f"{crash.log}\n{error}")
