"""Hears, through an audit hook, which data files and which further modules a run reads."""

import contextlib
import dis
import itertools
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

import platformdirs

from zoo.importing.installed import host_packages, in_site_packages
from zoo.importing.local_code import LocalCode
from zoo.provenance.code import read_source
from zoo.provenance.data_files import DECLARED, current_digest
from zoo.records.spec import RunSpec

LISTINGS = {"os.listdir", "os.scandir"}
OWN_EVENTS = {"zoo.import", "zoo.read"}
EVENTS = {"open", "ctypes.dlopen", "sqlite3.connect", *OWN_EVENTS, *LISTINGS}
WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND
SYSTEM = (
    *("/etc/", "/proc/", "/sys/", "/usr/lib", "/usr/share/"),
    *(f"{each}{os.sep}" for each in (sysconfig.get_path("stdlib"), platformdirs.user_cache_dir())),
    f"{Path(__file__).parents[1]}{os.sep}",
)
# Modules that read files, and others that look through folders, for their own ends.
READERS = {"linecache", "tempfile", "tokenize", "zipimport", "zoo"}
METADATA = ("importlib.metadata", "importlib_metadata")
BROWSERS = {*READERS, "importlib", "pkgutil"}

Inputs = dict[str, str]


class Reads:
    """Installed code may keep what it read for later runs, so those count as having read it too."""

    def __init__(self, local: LocalCode) -> None:
        self.local, self.busy = local, False
        self.own: Inputs = {}
        self.written: set[str] = set()
        self.on_import: defaultdict[str, Inputs] = defaultdict(dict)  # by module
        self.by_caller: defaultdict[str, Inputs] = defaultdict(dict)  # by package, in this run
        #: And in all runs; with the file's stem, where a setting named it.
        self.kept: defaultdict[str, dict[str, tuple[str, str | None]]] = defaultdict(dict)
        sys.addaudithook(self.hear)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        self.own, self.written = {}, set()
        self.by_caller.clear()
        for name in filter(self.local.owns, list(self.on_import)):
            del self.on_import[name]
        yield

    def declare(self, spec: RunSpec) -> None:
        self.busy = True
        try:
            names = [DECLARED + pattern for pattern in spec.files]
            self.own.update({name: current_digest(name, self.local.folders[0]) for name in names})
        finally:
            self.busy = False

    def inputs(self, spec: RunSpec) -> Inputs:
        """By their names relative to the matchup file, without the code that the key covers."""
        found = dict(self.own)
        for name in self.on_import.keys() & spec.modules:
            found.update(self.on_import[name])
        if self.kept or self.by_caller:
            found = self.perhaps_cached(spec) | found
        if found:
            files = (getattr(sys.modules.get(name), "__file__", None) for name in spec.modules)
            for file in filter(None, files):
                found.pop(self.local.relative(file), None)
        return found

    def perhaps_cached(self, spec: RunSpec) -> Inputs:
        """A file that the settings name matters only to the runs whose settings do."""
        settings = repr([spec.given, spec.env.kwargs, spec.eval_env.kwargs, spec.wrappers])
        named = {Path(text).stem for text, key in re.findall(r"'([^']*)'(:?)", settings) if not key}
        for package, read in self.by_caller.items():
            for name, digest in read.items():
                stem = Path(name).stem
                self.kept[package][name] = digest, stem if stem in named else None
        packages = {name.partition(".")[0] for name in spec.modules} & self.kept.keys()
        read_before = (item for package in packages for item in self.kept[package].items())
        return {name: digest for name, (digest, stem) in read_before if stem in (None, *named)}

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS and not self.busy:
            self.busy = True
            try:
                with contextlib.suppress(OSError, TypeError, ValueError):  # the call will say
                    self.note(event, arguments, sys._getframe(1))
            finally:
                self.busy = False

    def note(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        target = "." if arguments[0] is None else os.fsdecode(arguments[0])
        if event == "ctypes.dlopen" and os.sep not in target:
            return  # a library of the system's
        path = os.path.abspath(target)  # noqa: PTH100, as links can be pointed elsewhere
        if event == "open" and arguments[2] & WRITING:
            self.written.add(path)
        if path in self.written or (event not in OWN_EVENTS and is_background(path, event, frame)):
            return
        frames = list(stack(frame))[:-1]  # without the worker's own start
        is_import = event == "zoo.import" or package_of(frame) == "importlib"
        if is_import and path.endswith((".py", ".pyc")) and not by_computed_name(frames):
            return  # the key has followed the import statements
        if path.endswith(".pyc"):
            path = source_from_cache(path)
        name = self.local.relative(path) + "/" * (event in LISTINGS)
        if event == "zoo.import":
            digest = read_source(arguments[1])[0]
        elif event == "open" and Path(path).exists() and not Path(path).is_file():
            return  # a folder, a pipe or a device
        else:
            digest = current_digest(name, self.local.folders[0])
        importing = [module_of(each) for each in frames if each.f_code.co_name == "<module>"]
        for module in importing:
            self.on_import[module].setdefault(name, digest)
        if not importing:
            self.own.setdefault(name, digest)
            for package in map(package_of, frames):  # outwards, to the code that asked for it
                if package in ("zoo", "__main__") or self.local.owns(package):
                    break
                if is_guest(package):
                    self.by_caller[package].setdefault(name, digest)


def by_computed_name(frames: list[FrameType]) -> bool:
    """Whether someone else's code has called importlib, rather than run an import statement."""
    return any(
        package_of(callee) == "importlib"
        and is_guest(package_of(caller))
        and dis.opname[caller.f_code.co_code[caller.f_lasti]] != "IMPORT_NAME"
        for callee, caller in itertools.pairwise(frames)
    )


def is_background(path: str, event: str, frame: FrameType) -> bool:
    """Whether a read is the system's, a library's of its own files, or the host's."""
    if in_site_packages(path):  # a plugin's data counts, wherever it is installed
        reader = next(filter(is_guest, map(package_of, stack(frame))), None)
        is_code = event != "open" or path.endswith((".py", ".pyc")) or "-info" in path
        return is_code or reader not in host_packages() or reader not in Path(path).parts
    if (path + os.sep).startswith(SYSTEM) or Path(path).name == ":memory:":
        return True
    if "__pycache__" in path and not path.endswith(".pyc"):
        return True
    for module in map(module_of, stack(frame)):
        package = module.partition(".")[0]
        if package in (BROWSERS if event in LISTINGS else READERS) or module.startswith(METADATA):
            return True
        if package not in sys.stdlib_module_names or package == "importlib":
            return False
    return True


def is_guest(package: str) -> bool:
    return package not in ("zoo", "gymnasium") and package not in sys.stdlib_module_names


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def package_of(frame: FrameType) -> str:
    return module_of(frame).partition(".")[0]
