"""The files under `plugins:`: what each is called, what it sees, and whether it loads."""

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
from zoo.importing.local_code import PRIVATE, LocalCode
from zoo.interface.errors import BadInput
from zoo.provenance.code import Sources
from zoo.provenance.data_files import expand
from zoo.registry.import_check import fatal_imports
from zoo.registry.plugins import Registry

WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class PluginFile:
    place: KeyPath
    name: str  # the path, as the file would give it
    path: Path
    title: str | None = None  # if a pattern found it


@dataclass(frozen=True)
class EntryFailure:
    error: str
    log: str = ""


def find_files(document: Document, items: Sequence[str]) -> list[PluginFile]:
    """Those that are named outright come first, and keep that standing if a pattern matches too."""
    found: dict[Path, PluginFile] = {}
    placed = [(("plugins", i), item) for i, item in enumerate(items)]
    for place, item in sorted(placed, key=lambda each: bool(WILDCARD.search(each[1]))):
        path = (document.folder / Path(item).expanduser()).resolve()
        if path.is_file():
            found.setdefault(path, PluginFile(place, item, path))
        elif WILDCARD.search(item):
            for listed in match(document, place, item):
                found.setdefault(listed.path, listed)
        else:
            problem = f"is a folder. Write '{PurePath(item, '*.py')}'" * path.is_dir()
            problem = problem or f"does not exist at {path}. Paths are relative to this file"
            document.report(place, f"the plugin '{item}' {problem}")
    return list(found.values())


def match(document: Document, place: KeyPath, pattern: str) -> Iterator[PluginFile]:
    """A match's title is its path, up to the last part that the pattern leaves open."""
    folder, parts = document.folder, PurePath(pattern).parts
    fixed = next(n for n, part in enumerate(reversed(parts)) if WILDCARD.search(part))
    names = [PurePath(each) for each in expand(pattern, folder) if each.endswith(".py")]
    if not names:
        document.report(place, f"no Python file matches '{pattern}' in {folder}")
    titles = [name.parents[fixed - 1] if fixed else name.with_suffix("") for name in names]
    for name, title in zip(names, titles, strict=True):
        called = title.as_posix() if title.parts else name.stem
        yield PluginFile(place, name.as_posix(), (folder / name).resolve(), called)
    if fixed and "**" not in pattern:
        for other in map(PurePath, expand(str(PurePath(*parts[:-fixed])), folder)):
            has_code = expand(f"{glob.escape(str(other))}/**/*.py", folder)
            if has_code and other not in titles:
                document.warn(place, f"{other} has no {PurePath(*parts[-fixed:])}, so is left out")


class PluginFiles:
    """Loads the files into the registry. `failures` holds those that `keep_going` let pass."""

    def __init__(
        self, document: Document, registry: Registry, sources: Sources, keep_going: bool
    ) -> None:
        self.document, self.registry, self.sources = document, registry, sources
        self.local, self.keep_going = sources.local, keep_going
        self.listed: dict[str, PluginFile] = {}  # by module
        self.failures: dict[str, EntryFailure] = {}  # by module
        self.ambient: list[str] = []  # modules that can matter only by their side effects

    def load(self, files: Sequence[PluginFile]) -> None:
        private = crowded_folders(self.local, files)
        for each in files:
            if not each.title:
                self.local.share(each.path.parent)
        for each in files:
            own = bool(each.title) or each.path.parent in private
            module = self.local.add_plugin(each.path, private=own)
            self.listed[module] = each
            if each.title:
                self.local.titles[module] = each.title
        risky = [module for module, each in self.listed.items() if each.title or self.keep_going]
        fatal = fatal_imports(self.local, risky)
        for module, each in self.listed.items():
            before = patches.state()
            try:
                if module in fatal:
                    raise BadInput(f"did not load: {fatal[module]}")
                is_private = module.startswith(PRIVATE) or each.title
                with no_input(), self.local.apart() if is_private else contextlib.nullcontext():
                    self.registry.add_local(module, each.name, each.title)
                if patches.state() != before:
                    self.note_patch(module)
            except BadInput as error:
                self.fail(module, error)
        self.sort_out_idle()

    def note_patch(self, module: str) -> None:
        """An agent's file that patches an environment would else do so for that agent alone."""
        if (each := self.listed[module]).title:
            problem = f"'{each.name}' changes an environment, as no submission may"
            self.document.report(each.place, f"{problem}. Remove that, or the file.")
        elif any(each.plugin.module == module for each in self.registry.all_agents()):
            self.ambient.append(module)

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
            hint = ". --keep-going makes it a failed row." * bool(each.title)
            self.document.report(each.place, problem.rstrip(".") + hint if hint else problem)

    def sort_out_idle(self) -> None:
        """A file that provides nothing is a library, a mistake, or there for its side effects."""
        registry = self.registry
        busy = {each.plugin.module for each in registry.all_agents()}
        busy.update(plugin.module for plugin in registry.implementers())
        busy.update(each.module for plugins in registry.registrars.values() for each in plugins)
        for module in [each for each in self.local.plugins if each not in busy]:
            each, file = self.listed[module], self.sources.title(module)
            others = (frozenset({other}) for other in self.listed if other != module)
            imported = any(file in self.sources.fingerprint(other).digests for other in others)
            named = re.search(rf"'{re.escape(each.path.stem)}[.:](?!py')", repr(self.document.data))
            if imported or named or each.path.name == "__init__.py":
                continue
            if each.title:
                self.fail(module, BadInput("defines no subclass of zoo.Agent"))
            else:
                self.ambient.append(module)

    def needed(self, modules: set[str]) -> tuple[str, ...]:
        """What a run loads: the plugins among its modules, in the file's order."""
        return tuple(module for module in self.local.plugins if module in modules)

    def by_path(self) -> dict[str, list[str]]:
        """The names that each file's path stands for, in a matchup's list of agents."""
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


def crowded_folders(local: LocalCode, files: Sequence[PluginFile]) -> set[Path]:
    """The folders that have a module's name in common with another, so must be kept apart."""
    folders = {local.folders[0], *(each.path.parent for each in files if not each.title)}
    names = {each: {m.name for m in pkgutil.iter_modules([str(each)])} for each in folders}
    counts = Counter(name for inside in names.values() for name in inside)
    return {each for each, inside in names.items() if any(counts[name] > 1 for name in inside)}


@contextlib.contextmanager
def no_input() -> Iterator[None]:
    """A plugin that calls `input()` as it is imported fails, where it would wait for ever."""
    original, sys.stdin = sys.stdin, io.StringIO()
    try:
        yield
    finally:
        sys.stdin = original
