"""Hears, through an audit hook, which data files and which further modules a run reads."""

import contextlib
import dis
import itertools
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from zoo.config.spec import RunSpec
from zoo.datafiles import DECLARED, current_digest
from zoo.installed import host_packages, in_site_packages
from zoo.local import LocalCode
from zoo.sources import read_source

LISTINGS = {"os.listdir", "os.scandir"}
EVENTS = {"open", "sqlite3.connect", "zoo.import", *LISTINGS}
SYSTEM = (
    *("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib", "/usr/share/"),
    *(f"{folder}{os.sep}" for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])),
)
# Modules that look through files and folders for their own ends.
BYSTANDERS = {"ctypes", "linecache", "pkgutil", "shutil", "tempfile", "tokenize", "zipimport"}

Inputs = dict[str, str]


class Reads:
    """Installed code may keep what it read for later runs, so those count as having read it too."""

    def __init__(self, local: LocalCode) -> None:
        self.local, self.busy = local, False
        self.own: Inputs = {}
        self.written: set[str] = set()
        self.on_import: defaultdict[str, Inputs] = defaultdict(dict)  # by module
        self.by_caller: defaultdict[str, Inputs] = defaultdict(dict)  # by package, in this run
        self.kept: defaultdict[tuple[str, str], Inputs] = defaultdict(dict)  # and by environment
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
        for package, read in self.by_caller.items():
            self.kept[package, repr([spec.env, spec.eval_env])].update(read)
        found = dict(self.own)
        for name in self.on_import.keys() & spec.modules:
            found.update(self.on_import[name])
        if self.kept:
            for package in {name.partition(".")[0] for name in spec.modules}:
                found.update(self.kept.get((package, repr([spec.env, spec.eval_env])), {}))
        if found:
            files = (getattr(sys.modules.get(name), "__file__", None) for name in spec.modules)
            for file in filter(None, files):
                found.pop(self.local.relative(file), None)
        return found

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
        path = os.path.abspath(target)  # noqa: PTH100, as links can be pointed elsewhere
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.written.add(path)
        if path in self.written or (event != "zoo.import" and is_background(path, event, frame)):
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
        elif event == "open" and Path(path).is_dir():
            return
        else:
            digest = current_digest(name, self.local.folders[0])
        importing = [module_of(each) for each in frames if each.f_code.co_name == "<module>"]
        for module in importing:
            self.on_import[module].setdefault(name, digest)
        if not importing:
            self.own.setdefault(name, digest)
            packages = (module_of(each).partition(".")[0] for each in reversed(frames))
            caller = next(filter(is_guest, packages), None)
            if caller and not self.local.owns(caller):
                self.by_caller[caller].setdefault(name, digest)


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
    for package in map(package_of, stack(frame)):
        if package == "importlib" and event in LISTINGS:
            return True
        if package in BYSTANDERS or package == "zoo":
            return True
        if package not in sys.stdlib_module_names or package == "importlib":
            return path.endswith(("entry_points.txt", "METADATA", "PKG-INFO"))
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
