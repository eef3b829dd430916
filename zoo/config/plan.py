"""Validates a whole matchup file, and turns it into a plan."""

import contextlib
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.config import schema
from zoo.config.admission import admit
from zoo.config.document import Document, Place
from zoo.config.entries import Entries, Entry, check_label, read_wrappers
from zoo.config.manifest import Contest, Contestant
from zoo.config.modes import check_modes
from zoo.config.probing import check_wrappers
from zoo.config.spec import Budget, RunSpec
from zoo.config.venue import Venue, check_venue
from zoo.errors import BadInput, summarise
from zoo.local import LocalCode
from zoo.registry import Registry
from zoo.sources import Sources, Stamp

MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Plan:
    contests: list[Contest]
    specs: dict[str, RunSpec]  # by key
    local: LocalCode
    stamps: dict[str, Stamp | None]  # of the installed code that the keys were made from
    warnings: list[str]


def load_plan(path: Path, engine: str = "auto", only: Sequence[str] = ()) -> Plan:
    """Raises BadInput with every problem in the file or, given `only`, in those matchups."""
    document = Document(path, schema.is_name)
    registry = Registry()
    local = LocalCode(path.absolute().parent)
    with local.importable():
        planner = Planning(document, registry, local, engine)
        contests = planner.read_file(only)
    try:
        document.check()
    except BadInput as error:
        raise BadInput("\n".join([*registry.warnings, str(error)])) from None
    warnings = [*registry.warnings, *document.warnings]
    return Plan(contests, planner.specs, local, planner.sources.stamps, warnings)


class Planning:
    def __init__(
        self, document: Document, registry: Registry, local: LocalCode, engine: str
    ) -> None:
        self.document, self.registry, self.local, self.engine = document, registry, local, engine
        self.sources = Sources(local)
        self.specs: dict[str, RunSpec] = {}
        self.runs = 0
        data = {} if document.data is None else document.data
        if isinstance(data, dict):
            data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
        self.file, self.faulty = schema.read_section(document, (), data, schema.File)
        self.entries = Entries(document, registry, self.file.agents)

    def read_file(self, only: Sequence[str]) -> list[Contest]:
        for i, name in enumerate(self.file.plugins):
            self.load_plugin(("plugins", i), name)
        self.entries.define_labels()
        if self.file.baseline is not None:
            self.entries.read(self.file.baseline, ("baseline",))
        if not self.file.matchups and "matchups" not in self.faulty:
            problem = "there are no matchups. Add 'matchups:'; `zoo init` writes an example."
            self.document.report(("matchups",), problem)
        for name in set(only) - set(self.file.matchups):
            self.document.report(("matchups",), schema.unknown("matchup", name, self.file.matchups))
        names = [name for name in self.file.matchups if name in only or not only]
        return list(filter(None, map(self.read_matchup, names)))

    def load_plugin(self, place: Place, name: str) -> None:
        path = (self.local.folders[0] / Path(name).expanduser()).resolve()
        try:
            if not path.is_file():
                raise BadInput(f"does not exist at {path}. Paths are relative to this file")
            self.registry.add_local(self.local.add_plugin(path), name)
        except BadInput as error:
            frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
            own = [frame for frame in frames if frame.filename in self.local.contents]
            where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            self.document.report(place, f"the plugin '{name}' {error}{where}")
            self.entries.suspect_plugins = True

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
        seeds = matchup.seeds or self.file.seeds
        self.runs += len(seeds) * len(entries)
        if self.runs > MAX_RUNS:
            document.report(place, f"the file asks for more than {MAX_RUNS:,} runs. Split it.")
            document.check()
        wrappers = read_wrappers(document, (*place, "wrappers"), matchup.wrappers)
        if not matchup.env:
            if "env" not in faulty:
                document.report(
                    place, f"'{name}' has no environment. Add, say, 'env: CartPole-v1'."
                )
            return None
        venue = check_venue(document, self.registry, place, matchup)
        if venue is None:
            return None
        with contextlib.closing(venue.env):
            venue = check_modes(document, place, matchup, venue)
            if venue is None or wrappers is None:
                return None
            entries = [replace(each, wrappers=(*wrappers, *each.wrappers)) for each in entries]
            return self.contest(name, matchup, venue, entries, baseline)

    def contest(
        self,
        name: str,
        matchup: schema.Matchup,
        venue: Venue,
        entries: list[Entry],
        baseline: str | None,
    ) -> Contest:
        steps = Budget(matchup.steps or (venue.dataset.rows if venue.dataset else 1))
        budget = Budget(matchup.episodes, "episodes") if matchup.episodes else steps
        shared = {"score", "evaluations", "eval_episodes", "final_episodes", "timeout"}
        settings = {key: getattr(matchup, key) for key in shared}
        settings.update(prediction=matchup.predict, dataset=venue.dataset)
        template = RunSpec("", {}, venue.spec, venue.eval_spec, budget, **settings)
        complete = filter(self.entries.is_complete, entries)
        contestants = [self.admit(entry, name, venue, template) for entry in complete]
        score, goal = (
            (matchup.score.info, matchup.score.goal) if matchup.score else ("return", "max")
        )
        return Contest(
            name=name,
            env=venue.spec.id,
            budget=budget.amount,
            unit="recorded steps" if venue.dataset else budget.unit,
            max_episode_steps=venue.spec.max_episode_steps,
            limit_imposed=venue.limit_imposed and not matchup.predict,
            metric=matchup.metric,
            score="RMS error" if matchup.predict else score,
            goal="min" if matchup.predict else goal,
            baseline=baseline,
            seeds=matchup.seeds or self.file.seeds,
            contestants=list(filter(None, contestants)),
            held_out=venue.spec != venue.eval_spec,
        )

    def read_entries(self, place: Place, matchup: schema.Matchup) -> tuple[str | None, list[Entry]]:
        """The baseline's label, and the matchup's agents with the baseline among them."""
        own = "baseline" in matchup.model_fields_set
        item, at = (matchup.baseline, place) if own else (self.file.baseline, ())
        baseline = None if item is None else self.entries.read(item, (*at, "baseline"))
        entries: dict[str, Entry] = {}
        for i, item in enumerate(matchup.agents):
            entry = self.entries.read(item, (*place, "agents", i), baseline)
            if entry.sound and entry.label in entries:
                fix = f"Label one of them, as in 'other: {{use: {entry.label}}}'."
                self.document.report(entry.place, f"'{entry.label}' is listed twice. {fix}")
            entries[entry.label] = entry
        if baseline is not None:
            entries.setdefault(baseline.label, baseline)
        return baseline.label if baseline else None, list(entries.values())

    def admit(self, entry: Entry, name: str, venue: Venue, template: RunSpec) -> Contestant | None:
        env = check_wrappers(self.document, venue.env, entry.wrappers)
        if env is None:
            return None
        try:
            contestant, spec = admit(entry, venue, env, template, self.sources, self.engine)
        except Exception as error:
            fix = "" if ". " in summarise(error) else " Remove it from this matchup."
            if "baseline" in entry.place[:3]:
                fix = " Give this matchup another 'baseline', or 'baseline: null'."
            problem = f"'{entry.label}' cannot play {venue.spec.id} in '{name}': {summarise(error)}"
            self.document.report(entry.place, f"{problem.rstrip('.')}.{fix}")
            return None
        self.specs.setdefault(contestant.key, spec)
        return contestant
