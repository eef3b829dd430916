"""Python files beside a matchup file: importable, frozen at launch, and fresh for every run."""

import contextlib
import functools
import hashlib
import importlib
import importlib.abc
import linecache
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium


class LocalCode(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports from the matchup file's folder and its plugins' folders. Installed modules win.

    Each file is read once. The copy of this object that workers get carries those contents.
    """

    def __init__(self, folder: Path) -> None:
        self.folders = [folder]
        self.plugins: dict[str, Path] = {}  # by module name
        self.files: dict[str, str] = {}  # the path of each local module found so far
        self.packages: dict[str, list[str]] = {}  # the folders of those that are packages
        self.contents: dict[str, bytes] = {}  # by path

    def add_plugin(self, path: Path) -> str:
        """Make a file importable, by its stem where that is free, and return its module's name."""
        if path.parent not in self.folders:
            self.folders.append(path.parent)
        name = path.stem
        if (
            self.plugins.get(name, path) != path
            or not name.isidentifier()
            or taken(name, str(path))
        ):
            name = f"zoo_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        self.plugins[name] = path
        self.files[name] = str(path)
        return name

    def owns(self, name: str) -> bool:
        return name in self.files or name in self.packages

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Local modules can be imported inside this block, and are forgotten after it."""
        sys.meta_path.insert(0, self)
        registered = dict(gymnasium.registry)
        try:
            with warnings.catch_warnings():  # a fresh import registers its environments again
                warnings.filterwarnings("ignore", ".*Overriding environment")
                yield
        finally:
            sys.meta_path.remove(self)
            for name in (*self.files, *self.packages):
                sys.modules.pop(name, None)
            self.withdraw_environments(registered)

    def withdraw_environments(self, before: Mapping[str, Any]) -> None:
        """Undo registrations that hold local code. A library, imported once, keeps its own."""
        for name, spec in list(gymnasium.registry.items()):
            if before.get(name) is not spec and any(map(self.owns, makers_of(spec))):
                del gymnasium.registry[name]
                if name in before:
                    gymnasium.registry[name] = before[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.owns(name):
            self.search(name)
        if name in self.files:
            folders = self.packages.get(name)
            return spec_from_file_location(
                name, self.files[name], loader=self, submodule_search_locations=folders
            )
        if name in self.packages:  # a folder with no __init__.py
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = self.packages[name]
            return spec
        return None

    def search(self, name: str) -> None:
        parent, _, last = name.rpartition(".")
        folders = self.packages.get(parent, []) if parent else map(str, self.folders)
        found = [spec for folder in folders if (spec := PathFinder.find_spec(last, [folder]))]
        found = [spec for spec in found if spec.origin] or found[:1]
        if not found or (not parent and taken(name, found[0].origin)):
            return
        if len(found) > 1:
            places = " and ".join(str(spec.origin) for spec in found)
            raise ImportError(f"'{name}' could mean {places}; rename one of them")
        origin, locations = found[0].origin, found[0].submodule_search_locations
        if origin and origin.endswith(".py"):
            self.files[name] = origin
        if locations is not None:
            self.packages[name] = list(locations)

    def get_filename(self, name: str) -> str:
        return self.files[name]

    def get_data(self, path: str) -> bytes:
        if path not in self.contents:
            self.contents[path] = Path(path).read_bytes()
        return self.contents[path]

    def exec_module(self, module: ModuleType) -> None:
        path = self.files[module.__name__]
        lines = decode_source(self.get_data(path)).splitlines(keepends=True)
        linecache.cache[path] = (0, None, lines, path)  # tracebacks quote the code that ran
        super().exec_module(module)


def makers_of(spec: Any) -> set[str]:
    """The modules that a Gymnasium registration refers to."""
    named = {spec.entry_point.partition(":")[0]} if isinstance(spec.entry_point, str) else set()
    return named | set(modules_in([spec.entry_point, spec.kwargs]))


def modules_in(value: Any) -> Iterator[str]:
    """The modules that define a value's functions, classes and objects."""
    if isinstance(value, functools.partial):
        value = [value.func, value.args, value.keywords]
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from modules_in(item)
    elif isinstance(module := getattr(value, "__module__", None), str):
        yield module


def taken(name: str, origin: str | None) -> bool:
    """Whether a top-level name means some other module already."""
    if name in sys.modules:
        return True
    others = (finder for finder in sys.meta_path if not isinstance(finder, LocalCode))
    spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
    return bool(
        spec and spec.origin and Path(spec.origin).resolve() != Path(origin or "").resolve()
    )
