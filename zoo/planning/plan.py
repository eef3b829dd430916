"""Validates a whole matchup file, and turns it into a plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.config import schema
from zoo.config.agents import Entry
from zoo.config.document import Document, Source
from zoo.config.grids import expand_environments
from zoo.config.plugin_files import Failure, Plugins, find_files
from zoo.config.python_objects import Objects
from zoo.importing.local_code import LocalCode
from zoo.interface.errors import BadInput
from zoo.planning.env_check_process import Inspector
from zoo.planning.matchups import Planning, read_top
from zoo.provenance.code import Sources
from zoo.provenance.keys import Origin
from zoo.records.matchup import Contest
from zoo.records.spec import RunSpec
from zoo.registry.plugins import Registry


@dataclass(frozen=True)
class Plan:
    document: Document
    file: Path | None
    engine: str
    contests: list[Contest]
    entries: dict[str, list[Entry]]  # by matchup, without its wrappers
    specs: dict[str, RunSpec]  # this and the next three are by key
    packed: dict[str, bytes]  # the specs, for workers
    origins: dict[str, list[Origin]]
    failures: dict[str, Failure]  # of the rows that cannot run at all
    sources: Sources
    warnings: list[str]
    answers: dict[bytes, Any]  # about the environments, which another plan need not ask again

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
    """Raises BadInput with every problem in the file or, given `only`, in those matchups.

    A caller in Python gives `agents`, if only none: more labels, which can be for classes. Its
    objects, and the environments that it has registered, then reach the workers.
    """
    document = Document(source, schema.is_name)
    expand_environments(document)
    sources = Sources(LocalCode(document.folder))
    objects = Objects(sources.local)
    if agents is not None:
        document.add_labels(agents)
        objects.adopt(document)
        document.check()
    return draw_up(document, sources, objects, engine, only, {}, keep_going=keep_going)


def replan(plan: Plan, data: Mapping[str, Any]) -> Plan:
    """Other matchups on the same frozen code. An entry that cannot work is a failed row."""
    document = plan.document.with_data(data)
    objects = Objects(plan.local)
    return draw_up(document, plan.sources, objects, plan.engine, (), plan.answers, lenient=True)


def draw_up(
    document: Document,
    sources: Sources,
    objects: Objects,
    engine: str,
    only: Sequence[str],
    answers: dict[bytes, Any],
    *,
    keep_going: bool = False,
    lenient: bool = False,
) -> Plan:
    file, faulty = read_top(document)
    local, files = sources.local, find_files(document, file.plugins)
    plugins = Plugins(document, Registry(), sources, keep_going)
    inspector = Inspector(plugins.registry, objects, answers)
    planning = Planning(file, plugins, inspector, engine)
    planning.entries.lenient = lenient
    folders = {document.folder, *(each.path.parent for each in files)}
    with local.setting_aside(folders), local.importable(), inspector:
        plugins.load(files)
        objects.register(plugins.registry)
        contests = planning.read_file(only, faulty)
    warnings = plugins.registry.warnings
    try:
        document.check()
    except BadInput as error:
        raise BadInput("\n".join([*warnings, str(error)])) from None
    runs = planning.compatibility
    return Plan(
        document,
        document.path and document.path.absolute(),
        engine,
        contests,
        planning.listed,
        runs.specs,
        runs.packed,
        runs.origins,
        planning.failures,
        sources,
        list(dict.fromkeys([*warnings, *document.warnings])),
        answers,
    )
