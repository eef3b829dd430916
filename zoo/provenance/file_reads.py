"""Records, with an audit hook, the data files and dynamically imported modules that a run reads."""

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
WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND
SYSTEM_FOLDERS = (
    *("/etc/", "/proc/", "/sys/", "/usr/lib", "/usr/share/"),
    *(f"{each}{os.sep}" for each in (sysconfig.get_path("stdlib"), platformdirs.user_cache_dir())),
    f"{Path(__file__).parents[1]}{os.sep}",
)
# Files that these modules read, and folders that `LISTING_MODULES` list, are not a run's inputs.
READING_MODULES = {"linecache", "tempfile", "tokenize", "zipimport", "zoo"}
METADATA = ("importlib.metadata", "importlib_metadata")
LISTING_MODULES = {*READING_MODULES, "importlib", "pkgutil"}

FileDigests = dict[str, str]  # digests, by path relative to the matchup file


class FileReads:
    """Tracks the files that each run in this process reads.

    Installed code may cache a file's contents for later runs, so those runs count as reading it
    too.
    """

    def __init__(self, local: LocalCode) -> None:
        self.local, self.busy = local, False
        self.this_run: FileDigests = {}  # read by the current run, outside imports
        self.written: set[str] = set()
        self.on_import: defaultdict[str, FileDigests] = defaultdict(dict)  # by module
        self.by_caller: defaultdict[str, FileDigests] = defaultdict(dict)  # by package, in this run
        #: By package, in all runs so far: each file's digest, and its stem if a setting named it.
        self.ever_read: defaultdict[str, dict[str, tuple[str, str | None]]] = defaultdict(dict)
        sys.addaudithook(self.on_audit_event)

    def start_run(self) -> None:
        """Forget what the previous run read, except for what installed code may have cached."""
        self.this_run, self.written = {}, set()
        self.by_caller.clear()
        for name in filter(self.local.owns, list(self.on_import)):
            del self.on_import[name]

    def declare(self, spec: RunSpec) -> None:
        """Count the patterns under `files:` as inputs of the current run."""
        self.busy = True
        try:
            names = [DECLARED + pattern for pattern in spec.files]
            self.this_run.update(
                {name: current_digest(name, self.local.folders[0]) for name in names}
            )
        finally:
            self.busy = False

    def inputs(self, spec: RunSpec) -> FileDigests:
        """The files that the current run has read, except the code that its key already covers."""
        found = dict(self.this_run)
        for name in self.on_import.keys() & spec.modules:
            found.update(self.on_import[name])
        if self.ever_read or self.by_caller:
            found = self.perhaps_cached(spec) | found
        if found:
            files = (getattr(sys.modules.get(name), "__file__", None) for name in spec.modules)
            for file in filter(None, files):
                found.pop(self.local.relative(file), None)
        return found

    def perhaps_cached(self, spec: RunSpec) -> FileDigests:
        """The files that the run's installed packages have read, and may have cached, in any run.

        A file that a setting named counts only for the runs whose settings name it too.
        """
        settings = repr([spec.given, spec.env.kwargs, spec.eval_env.kwargs, spec.wrappers])
        named = {Path(text).stem for text, key in re.findall(r"'([^']*)'(:?)", settings) if not key}
        for package, read in self.by_caller.items():
            for name, digest in read.items():
                stem = Path(name).stem
                self.ever_read[package][name] = digest, stem if stem in named else None
        packages = {name.partition(".")[0] for name in spec.modules} & self.ever_read.keys()
        read_before = (item for package in packages for item in self.ever_read[package].items())
        return {name: digest for name, (digest, stem) in read_before if stem in (None, *named)}

    def on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS and not self.busy:
            self.busy = True
            try:
                with contextlib.suppress(OSError, TypeError, ValueError):  # the call raises too
                    self.record(event, arguments, sys._getframe(1))
            finally:
                self.busy = False

    def record(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        target = "." if arguments[0] is None else os.fsdecode(arguments[0])
        if event == "ctypes.dlopen" and os.sep not in target:
            return  # a system library
        path = os.path.abspath(target)  # noqa: PTH100, as links can be pointed elsewhere
        if event == "open" and arguments[2] & WRITE_FLAGS:
            self.written.add(path)
        if path in self.written or (event not in OWN_EVENTS and is_irrelevant(path, event, frame)):
            return
        frames = list(stack(frame))[:-1]  # without the worker's entry point
        is_import = event == "zoo.import" or package_of(frame) == "importlib"
        if is_import and path.endswith((".py", ".pyc")) and not is_dynamic_import(frames):
            return  # the key already covers what import statements load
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
            self.this_run.setdefault(name, digest)
            for package in map(package_of, frames):  # outwards, to the code that asked for it
                if package in ("zoo", "__main__") or self.local.owns(package):
                    break
                if is_third_party(package):
                    self.by_caller[package].setdefault(name, digest)


def is_dynamic_import(frames: list[FrameType]) -> bool:
    """Whether third-party code has called importlib, rather than run an import statement."""
    return any(
        package_of(callee) == "importlib"
        and is_third_party(package_of(caller))
        and dis.opname[caller.f_code.co_code[caller.f_lasti]] != "IMPORT_NAME"
        for callee, caller in itertools.pairwise(frames)
    )


def is_irrelevant(path: str, event: str, frame: FrameType) -> bool:
    """Whether a read is not a run's input: the system's, zoo's, or a library's of itself."""
    if in_site_packages(path):  # a plugin's data counts, wherever it is installed
        reader = next(filter(is_third_party, map(package_of, stack(frame))), None)
        is_code = event != "open" or path.endswith((".py", ".pyc")) or "-info" in path
        return is_code or reader not in host_packages() or reader not in Path(path).parts
    if (path + os.sep).startswith(SYSTEM_FOLDERS) or Path(path).name == ":memory:":
        return True
    if "__pycache__" in path and not path.endswith(".pyc"):
        return True
    ignored = LISTING_MODULES if event in LISTINGS else READING_MODULES
    for module in map(module_of, stack(frame)):
        package = module.partition(".")[0]
        if package in ignored or module.startswith(METADATA):
            return True
        if package not in sys.stdlib_module_names or package == "importlib":
            return False
    return True


def is_third_party(package: str) -> bool:
    return package not in ("zoo", "gymnasium") and package not in sys.stdlib_module_names


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def package_of(frame: FrameType) -> str:
    return module_of(frame).partition(".")[0]
