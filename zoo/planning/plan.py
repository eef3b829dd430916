"""Validates a whole matchup file, and turns it into a plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.config import schema
from zoo.config.agents import EntryConfig
from zoo.config.document import Document, Source
from zoo.config.environment_lists import expand_environments
from zoo.config.plugin_files import EntryFailure, PluginFiles, find_files
from zoo.config.python_objects import ObjectPacker
from zoo.config.top_level_keys import read_top_level
from zoo.importing.local_code import LocalCode
from zoo.interface.errors import BadInput
from zoo.planning.env_check_process import EnvCheckProcess
from zoo.planning.matchups import MatchupPlanner
from zoo.provenance.code import Sources
from zoo.provenance.keys import Provenance
from zoo.records.matchup import Matchup
from zoo.records.spec import PackedSpec, RunSpec
from zoo.registry.plugins import Registry


@dataclass(frozen=True)
class Plan:
    """Everything that is needed to carry out the runs of a valid matchup file."""

    document: Document
    file: Path | None
    engine: str
    matchups: list[Matchup]
    entries: dict[str, list[EntryConfig]]  # by matchup, without the matchup's wrappers
    specs: dict[str, RunSpec]  # this and the next three are by key
    packed: dict[str, PackedSpec]
    provenances: dict[str, list[Provenance]]
    failures: dict[str, EntryFailure]  # of the rows that cannot run at all
    sources: Sources
    warnings: list[str]
    answers: dict[bytes, Any]  # the environment checks' results, for `replan` to reuse

    @property
    def local(self) -> LocalCode:
        return self.sources.local


def load_plan(
    source: Source,
    engine: str = "auto",
    only: Sequence[str] = (),
    *,
    keep_going: bool = False,
    agents: Mapping[str, Any] | None = None,
) -> Plan:
    """Plan a file's matchups, or those in `only`. Raises BadInput with every problem at once.

    `agents` holds extra labels, which may stand for classes. The Python API always passes it, even
    if empty: the caller's objects and registered environments are then packed for the workers.
    """
    document = Document(source, schema.is_name)
    expand_environments(document)
    sources = Sources(LocalCode(document.folder))
    objects = ObjectPacker(sources.local)
    if agents is not None:
        document.add_labels(agents)
        objects.pack_all(document)
        document.check()
    return make_plan(document, sources, objects, engine, only, {}, keep_going=keep_going)


def replan(plan: Plan, data: Mapping[str, Any]) -> Plan:
    """Plan other matchups on the same snapshot of the code. An invalid entry is a failed row."""
    document = plan.document.with_data(data)
    objects = ObjectPacker(plan.local)
    return make_plan(document, plan.sources, objects, plan.engine, (), plan.answers, lenient=True)


def make_plan(
    document: Document,
    sources: Sources,
    objects: ObjectPacker,
    engine: str,
    only: Sequence[str],
    answers: dict[bytes, Any],
    *,
    keep_going: bool = False,
    lenient: bool = False,
) -> Plan:
    file, faulty = read_top_level(document)
    local, files = sources.local, find_files(document, file.plugins)
    plugins = PluginFiles(document, Registry(), sources, keep_going)
    process = EnvCheckProcess(plugins.registry, objects, answers)
    planner = MatchupPlanner(file, plugins, process, engine)
    planner.reader.lenient = lenient
    folders = {document.folder, *(each.path.parent for each in files)}
    with local.hiding_imported(folders), local.importable(), process:
        plugins.load(files)
        objects.register(plugins.registry)
        matchups = planner.read_file(only, faulty)
    warnings = plugins.registry.warnings
    try:
        document.check()
    except BadInput as error:
        raise BadInput("\n".join([*warnings, str(error)])) from None
    runs = planner.runs
    return Plan(
        document,
        document.path and document.path.absolute(),
        engine,
        matchups,
        planner.listed,
        runs.specs,
        runs.packed,
        runs.provenances,
        planner.failures,
        sources,
        list(dict.fromkeys([*warnings, *document.warnings])),
        answers,
    )
