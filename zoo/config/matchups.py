"""Reads a file's matchups, one by one, into contests."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from zoo.config import schema
from zoo.config.admission import Admissions
from zoo.config.bounds import MAX_RUNS
from zoo.config.document import Document, Place
from zoo.config.entries import Entries, Entry, check_label, read_files
from zoo.config.keys import hashed, plain
from zoo.config.manifest import Contest, Contestant
from zoo.config.modes import check_modes
from zoo.config.objects import Objects
from zoo.config.plugins import Failure, Plugins
from zoo.config.probing import check_wrappers
from zoo.config.spec import Budget, RunSpec
from zoo.config.venue import Venue, check_venue
from zoo.config.wrappers import read_wrappers
from zoo.errors import summarise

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
    def __init__(self, file: schema.File, plugins: Plugins, objects: Objects, engine: str) -> None:
        self.file, self.document, self.registry = file, plugins.document, plugins.registry
        self.objects = objects
        self.entries = Entries(plugins, objects, file.agents)
        self.admissions = Admissions(plugins, objects, engine)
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
        venue = check_venue(document, self.registry, place, matchup)
        if venue is None:
            return None
        with contextlib.closing(venue.env):
            venue = check_modes(document, place, matchup, venue)
            if venue is None or wrappers is None:
                return None
            entries = [replace(each, wrappers=(*wrappers, *each.wrappers)) for each in entries]
            template = replace(
                self.template(place, matchup, venue), wrappers=tuple(each for each, _ in wrappers)
            )
            return self.contest(name, matchup, venue, template, entries, baseline)

    def template(self, place: Place, matchup: schema.Matchup, venue: Venue) -> RunSpec:
        steps = Budget(matchup.steps or (venue.dataset.rows if venue.dataset else 1))
        budget = Budget(matchup.episodes, "episodes") if matchup.episodes else steps
        files = (*self.files, *read_files(self.document, (*place, "files"), matchup.files))
        settings = {key: getattr(matchup, key) for key in SHARED}
        settings.update(prediction=matchup.predict, dataset=venue.dataset, files=files)
        return RunSpec("", {}, venue.spec, venue.eval_spec, budget, **settings)

    def contest(
        self,
        name: str,
        matchup: schema.Matchup,
        venue: Venue,
        template: RunSpec,
        entries: list[Entry],
        baseline: str | None,
    ) -> Contest:
        contestants = [self.contestant(entry, name, venue, template) for entry in entries]
        score = matchup.score
        return Contest(
            name=name,
            env=venue.spec.id,
            budget=template.budget.amount,
            unit="recorded steps" if venue.dataset else template.budget.unit,
            max_episode_steps=venue.spec.max_episode_steps,
            limit_imposed=venue.limit_imposed and not matchup.predict,
            metric=matchup.metric,
            score="RMS error" if matchup.predict else score.info if score else "return",
            goal="min" if matchup.predict else score.goal if score else "max",
            baseline=baseline,
            seeds=matchup.seeds or self.file.seeds,
            contestants=list(filter(None, contestants)),
            held_out=plain(venue.spec) != plain(venue.eval_spec),
            reference=matchup.reference,
            survey=self.admissions.survey(venue, template),
            identity=self.admissions.identity(venue, template),
        )

    def read_entries(self, place: Place, matchup: schema.Matchup) -> tuple[str | None, list[Entry]]:
        """The baseline's label, and the matchup's agents with the baseline among them."""
        own = "baseline" in matchup.model_fields_set
        item, at = (matchup.baseline, place) if own else (self.file.baseline, ())
        baseline = None if item is None else self.entries.read(item, (*at, "baseline"))
        entries: dict[str, Entry] = {}
        named: set[str] = set()  # outright, which takes precedence over a pattern
        for i, item in enumerate(matchup.agents):
            at = (*place, "agents", i)
            items = self.entries.expand(item, at)
            listed = [item] if items is None else items
            read = (self.entries.read(each, at, baseline) for each in listed)
            for entry in (point for each in read for point in each.points()):
                if items is not None:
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
        self, entry: Entry, name: str, venue: Venue, template: RunSpec
    ) -> Contestant | None:
        with self.document.holding() as problems:
            admitted = self.admit(entry, name, venue, template)
        if (failure := self.entries.excused(entry, problems).failure) is None:
            return admitted
        key = hashed([entry.label, failure.error])
        self.failures[key] = failure
        return Contestant(entry.label, entry.label, {}, {}, reference=False, key=key)

    def admit(self, entry: Entry, name: str, venue: Venue, template: RunSpec) -> Contestant | None:
        if not self.entries.is_complete(entry):
            return None
        env = check_wrappers(self.document, venue.env, entry.wrappers)
        if env is None:
            return None
        try:
            return self.admissions.admit(entry, venue, env, template)
        except (Exception, SystemExit) as error:
            fix = "" if ". " in summarise(error) else " Remove it from this matchup."
            if "baseline" in entry.place[:3]:
                fix = " Give this matchup another 'baseline', or 'baseline: null'."
            problem = f"'{entry.label}' cannot play {venue.spec.id} in '{name}': {summarise(error)}"
            self.document.report(entry.place, f"{problem.rstrip('.')}.{fix}")
            return None
