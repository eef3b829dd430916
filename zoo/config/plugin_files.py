"""Finds and loads the files that a matchup file lists under `plugins:`.

A file that a pattern found, as in `submissions/*/agent.py`, is called a submission. It is named
after its path and isolated from the other files.
"""

import contextlib
import glob
import io
import pkgutil
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from zoo.config.document import Document, KeyPath
from zoo.importing import patches
from zoo.importing.local_code import PRIVATE_PREFIX, LocalCode
from zoo.interface.errors import BadInput
from zoo.provenance.code import Sources
from zoo.provenance.data_files import expand
from zoo.registry.import_check import fatal_imports
from zoo.registry.plugins import Registry

WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class PluginFile:
    place: KeyPath
    name: str  # the path as a matchup file would write it
    path: Path
    title: str | None = None  # a submission's name; None for a file that is listed by name


@dataclass(frozen=True)
class EntryFailure:
    """Why an entry cannot run at all. The board shows it as a failed row."""

    error: str
    log: str = ""


def find_files(document: Document, items: Sequence[str]) -> list[PluginFile]:
    """The plugin files. One listed by name comes first, and is no submission even if matched."""
    found: dict[Path, PluginFile] = {}
    placed = [(("plugins", i), item) for i, item in enumerate(items)]
    for place, item in sorted(placed, key=lambda each: bool(WILDCARD.search(each[1]))):
        path = (document.folder / Path(item).expanduser()).resolve()
        if path.is_file():
            found.setdefault(path, PluginFile(place, item, path))
        elif WILDCARD.search(item):
            for listed in match_pattern(document, place, item):
                found.setdefault(listed.path, listed)
        else:
            problem = f"does not exist at {path}. Paths are relative to this file"
            if path.is_dir():
                problem = f"is a folder. Write '{PurePath(item, '*.py')}'"
            document.report(place, f"the plugin '{item}' {problem}")
    return list(found.values())


def match_pattern(document: Document, place: KeyPath, pattern: str) -> Iterator[PluginFile]:
    """Yield the files that match a pattern.

    A file's title is its path up to the pattern's last wildcard: `subs/*/agent.py` gives
    `subs/ann`.
    """
    folder, parts = document.folder, PurePath(pattern).parts
    # The number of parts of the path that follow the last wildcard.
    n_literal = next(n for n, part in enumerate(reversed(parts)) if WILDCARD.search(part))
    names = [PurePath(each) for each in expand(pattern, folder) if each.endswith(".py")]
    if not names:
        document.report(place, f"no Python file matches '{pattern}' in {folder}")
    titles = [name.parents[n_literal - 1] if n_literal else name.with_suffix("") for name in names]
    for name, title in zip(names, titles, strict=True):
        title_text = title.as_posix() if title.parts else name.stem
        yield PluginFile(place, name.as_posix(), (folder / name).resolve(), title_text)
    if n_literal and "**" not in pattern:
        for other in map(PurePath, expand(str(PurePath(*parts[:-n_literal])), folder)):
            has_code = expand(f"{glob.escape(str(other))}/**/*.py", folder)
            if has_code and other not in titles:
                document.warn(
                    place, f"{other} has no {PurePath(*parts[-n_literal:])}, so is left out"
                )


class PluginFiles:
    """Loads plugin files into the registry, and records those that fail to load."""

    def __init__(
        self, document: Document, registry: Registry, sources: Sources, keep_going: bool
    ) -> None:
        self.document, self.registry, self.sources = document, registry, sources
        self.local, self.keep_going = sources.local, keep_going
        self.listed: dict[str, PluginFile] = {}  # by module
        self.failures: dict[str, EntryFailure] = {}  # by module
        self.side_effect_modules: list[str] = []  # which every run imports

    def load(self, files: Sequence[PluginFile]) -> None:
        private = folders_with_name_clashes(self.local, files)
        for each in files:
            if not each.title:
                self.local.add_shared_folder(each.path.parent)
        for each in files:
            own = bool(each.title) or each.path.parent in private
            module = self.local.add_plugin(each.path, private=own)
            self.listed[module] = each
            if each.title:
                self.local.titles[module] = each.title
        risky = [module for module, each in self.listed.items() if each.title or self.keep_going]
        fatal = fatal_imports(self.local, risky)
        for module, each in self.listed.items():
            before = patches.snapshot_of_constant()
            try:
                if module in fatal:
                    raise BadInput(f"did not load: {fatal[module]}")
                is_private = module.startswith(PRIVATE_PREFIX) or each.title
                with no_input(), self.local.isolated() if is_private else contextlib.nullcontext():
                    self.registry.add_local(module, each.name, each.title)
                if patches.snapshot_of_constant() != before:
                    self.note_patch(module)
            except BadInput as error:
                self.fail(module, error)
        self.classify_empty_files()

    def note_patch(self, module: str) -> None:
        """Handle a file that patched an environment's module as it was imported.

        A submission may not do that. Any other agent's file is then imported by every run, so that
        all agents get the same environment.
        """
        if (each := self.listed[module]).title:
            problem = f"'{each.name}' changes an environment, which a submission may not do"
            self.document.report(each.place, f"{problem}. Remove that, or the file.")
        elif any(each.plugin.module == module for each in self.registry.all_agents()):
            self.side_effect_modules.append(module)

    def fail(self, module: str, error: BadInput) -> None:
        each, cause = self.listed[module], error.__cause__ or error
        frames = traceback.extract_tb(cause.__traceback__)
        own = [frame for frame in frames if frame.filename in self.local.contents]
        where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        problem = f"the plugin '{each.name}' {error}{where}"
        self.failures[module] = EntryFailure(problem, "".join(traceback.format_exception(cause)))
        del self.local.plugins[module]
        if self.keep_going:
            self.document.warn(each.place, problem)
        else:
            if each.title:
                problem = f"{problem.rstrip('.')}. --keep-going makes it a failed row."
            self.document.report(each.place, problem)

    def classify_empty_files(self) -> None:
        """Handle the files that provide no agent, hook or environment.

        Such a file is a library if something refers to it. Otherwise it is a mistake if it is a
        submission, and is imported for its side effects if it was listed by name.
        """
        registry = self.registry
        providers = {each.plugin.module for each in registry.all_agents()}
        providers.update(plugin.module for plugin in registry.implementers())
        providers.update(
            each.module for plugins in registry.registrars.values() for each in plugins
        )
        for module in [each for each in self.local.plugins if each not in providers]:
            each, file = self.listed[module], self.sources.title(module)
            others = (frozenset({other}) for other in self.listed if other != module)
            imported = any(file in self.sources.fingerprint(other).digests for other in others)
            named = re.search(rf"'{re.escape(each.path.stem)}[.:](?!py')", repr(self.document.data))
            if imported or named or each.path.name == "__init__.py":
                continue
            if each.title:
                self.fail(module, BadInput("defines no subclass of zoo.Agent"))
            else:
                self.side_effect_modules.append(module)

    def plugins_among(self, modules: set[str]) -> tuple[str, ...]:
        """The plugins among these modules, in the order of the matchup file."""
        return tuple(module for module in self.local.plugins if module in modules)

    def by_path(self) -> dict[str, list[str]]:
        """The names of each file's agents, by the file's path."""
        names: dict[str, list[str]] = {each.name: [] for each in self.listed.values()}
        for agent in self.registry.all_agents():
            if agent.plugin.module in self.listed:
                names[self.listed[agent.plugin.module].name].append(agent.name)
        for each in map(self.listed.__getitem__, self.failures):
            names[each.name] = [each.title or each.name]
        return names

    def failed_rows(self) -> dict[str, EntryFailure]:
        found = ((self.listed[module], failure) for module, failure in self.failures.items())
        return {each.title or each.name: failure for each, failure in found}


def folders_with_name_clashes(local: LocalCode, files: Sequence[PluginFile]) -> set[Path]:
    """The folders that share a module name with another folder, and so must be private."""
    folders = {local.folders[0], *(each.path.parent for each in files if not each.title)}
    names = {each: {m.name for m in pkgutil.iter_modules([str(each)])} for each in folders}
    counts = Counter(name for inside in names.values() for name in inside)
    return {each for each, inside in names.items() if any(counts[name] > 1 for name in inside)}


@contextlib.contextmanager
def no_input() -> Iterator[None]:
    """Empty standard input, so that a plugin that calls `input()` fails instead of hanging."""
    original, sys.stdin = sys.stdin, io.StringIO()
    try:
        yield
    finally:
        sys.stdin = original
