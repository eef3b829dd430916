"""Validates a whole matchup file, and turns it into a plan."""

import pkgutil
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.agent import Planner
from zoo.config import schema
from zoo.config.document import Document, Place
from zoo.config.entries import Entries, Entry, check_label, read_wrappers
from zoo.config.environments import meet
from zoo.config.keys import ENGINE, plain, run_key
from zoo.config.manifest import Contest, Contestant
from zoo.config.spec import Budget, RunSpec
from zoo.config.venue import Venue, check_venue, check_wrappers
from zoo.errors import BadInput, Unsuitable, summarise
from zoo.local import LocalCode
from zoo.parameters import resolve
from zoo.registry import Registry
from zoo.sources import Sources, Stamp

MAX_RUNS = 1_000_000
MAX_PLAN = 500_000_000  # a planner's actions: the episode limit times the states


@dataclass(frozen=True)
class Plan:
    contests: list[Contest]
    specs: dict[str, RunSpec]  # by key
    local: LocalCode
    stamps: dict[str, Stamp | None]  # of the installed code that the keys were made from
    warnings: list[str]


def load_plan(path: Path) -> Plan:
    """Raises BadInput with every problem in the file."""
    document = Document(path, schema.is_name)
    registry = Registry()
    local = LocalCode(path.absolute().parent)
    with local.importable():
        planner = Planning(document, registry, local)
        contests = planner.read_file()
    try:
        document.check()
    except BadInput as error:
        raise BadInput("\n".join([*registry.warnings, str(error)])) from None
    return Plan(contests, planner.specs, local, planner.sources.stamps, registry.warnings)


class Planning:
    def __init__(self, document: Document, registry: Registry, local: LocalCode) -> None:
        self.document, self.registry, self.local = document, registry, local
        self.sources = Sources(local)
        self.specs: dict[str, RunSpec] = {}
        self.runs = 0
        data = {} if document.data is None else document.data
        if isinstance(data, dict):
            data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
        self.file, self.faulty = schema.read_section(document, (), data, schema.File)
        self.entries = Entries(document, registry, self.file.agents)

    def read_file(self) -> list[Contest]:
        for i, name in enumerate(self.file.plugins):
            self.load_plugin(("plugins", i), name)
        self.entries.define_labels()
        if self.file.baseline is not None:
            self.entries.read(self.file.baseline, ("baseline",))
        if not self.file.matchups and "matchups" not in self.faulty:
            problem = "there are no matchups. Add 'matchups:'; `zoo init` writes an example."
            self.document.report(("matchups",), problem)
        return list(filter(None, map(self.read_matchup, self.file.matchups)))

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
        elif not (matchup.steps or matchup.episodes or {"steps", "episodes"} & faulty):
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
        if venue is None or wrappers is None:
            return None

        steps = Budget(matchup.steps or 1)
        budget = Budget(matchup.episodes, "episodes") if matchup.episodes else steps
        shared = {"score", "evaluations", "eval_episodes", "final_episodes", "timeout"}
        settings = {key: getattr(matchup, key) for key in shared}
        template = RunSpec("", {}, venue.spec, venue.eval_spec, budget, **settings)
        contestants = [
            self.admit(replace(entry, wrappers=(*wrappers, *entry.wrappers)), name, venue, template)
            for entry in entries
            if self.entries.is_complete(entry)
        ]
        return Contest(
            name=name,
            env=venue.spec.id,
            budget=budget.amount,
            unit=budget.unit,
            max_episode_steps=venue.spec.max_episode_steps,
            limit_imposed=venue.limit_imposed,
            metric=matchup.metric,
            score=matchup.score.info if matchup.score else "return",
            goal=matchup.score.goal if matchup.score else "max",
            baseline=baseline,
            seeds=seeds,
            contestants=list(filter(None, contestants)),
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
        if baseline is None:
            return None, list(entries.values())
        return baseline.label, list(
            {**entries, baseline.label: entries.get(baseline.label, baseline)}.values()
        )

    def admit(self, entry: Entry, name: str, venue: Venue, template: RunSpec) -> Contestant | None:
        """Check that an agent can play a matchup, and describe its runs."""
        env = check_wrappers(self.document, venue.env, entry.wrappers)
        if env is None or entry.agent is None:
            return None
        cls, wrappers = entry.agent.cls, tuple(wrapper for wrapper, _ in entry.wrappers)
        spec = replace(template, agent=entry.agent.name, given=entry.given, wrappers=wrappers)
        try:
            if issubclass(cls, Planner):
                check_plannable(venue, spec)
            params = resolve(cls, meet(cls, env, spec, venue.eval_model)[0], entry.given)
        except Exception as error:
            fix = "Remove it from this matchup."
            if "baseline" in entry.place[:3]:
                fix = "Give this matchup another 'baseline', or 'baseline: null'."
            problem = f"'{entry.label}' cannot play {spec.env.id} in '{name}': {summarise(error)}."
            self.document.report(entry.place, f"{problem} {fix}")
            return None

        modules = {ENGINE, *venue.modules, *(base.__module__ for base in cls.__mro__)}
        modules.update(pkgutil.resolve_name(wrapper.path).__module__ for wrapper in wrappers)
        modules.update(cls.modules(params))
        if self.local.owns(entry.agent.plugin.module):
            modules.add(entry.agent.plugin.module)
        code = self.sources.fingerprint(modules)
        spec = replace(spec, uses_torch="torch" in code)
        key = run_key(spec, params, venue.registration, code)
        self.specs.setdefault(key, spec)
        versions = {name: version for name, version in code.items() if " " not in name}
        return Contestant(
            entry.label, spec.agent, plain(params), versions, issubclass(cls, Planner), key
        )


def check_plannable(venue: Venue, spec: RunSpec) -> None:
    if venue.eval_model is None:
        raise Unsuitable("it plans on a finite model, and no plugin has one of this environment")
    if spec.wrappers or spec.score:
        raise Unsuitable("it plans on the model, which knows nothing of 'wrappers' or 'score'")
    if venue.eval_model.n_states * spec.env.max_episode_steps > MAX_PLAN:
        raise Unsuitable(f"states × max_episode_steps is over {MAX_PLAN:,}, too large a plan")
