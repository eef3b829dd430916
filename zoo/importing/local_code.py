"""The user's own code: importable, frozen at launch, and fresh for every run."""

import builtins
import contextlib
import functools
import hashlib
import importlib
import importlib.abc
import linecache
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from zoo.importing import patches
from zoo.importing.installed import host_packages, in_site_packages
from zoo.importing.process_state import absolute_search_path, undoing_registrations, working_in
from zoo.importing.serialisation import PackedObject

PRIVATE = "zoo_folder_"  # and a digest: the package that stands for a private folder


class LocalCode(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports from the matchup file's folder and its plugins' folders. Installed modules win.

    Each file is read once. The copy of this object that workers get carries those contents.

    A private folder is imported as a package of its own, in which `import utils` means that
    package's `utils`. A parcel is imported as a module, whose `value` is what was packed.
    """

    def __init__(self, folder: Path) -> None:
        self.folders = [folder]
        self.plugins: dict[str, Path] = {}  # by module name
        self.titles: dict[str, str] = {}  # of the plugins whose agents are named by their path
        self.files: dict[str, str] = {}  # the path of each local module found so far
        self.packages: dict[str, list[str]] = {}  # the folders of those that are packages
        self.contents: dict[str, bytes] = {}  # by path
        self.packed_objects: dict[str, PackedObject] = {}
        # Opening a parcel in the process that packed it would overwrite its classes' methods.
        self.originals: dict[str, Any] = {}
        self.beside: dict[str, bool] = {}  # whether a private folder's import means its own module
        self.private = ""  # the private package in use
        self.aliases: set[str] = set()  # its modules, where they have their bare names too
        self.search_path: list[str] = []  # `sys.path` as last seen
        self.added: list[str] = []  # to it, by local code

    def add_plugin(self, path: Path, *, private: bool = False) -> str:
        """Make a file importable, by its stem where that is free, and return its module's name."""
        name = path.stem
        if private and path.parent != self.folders[0]:
            package = PRIVATE + self.digest_of(path.parent)
            self.packages[package] = [str(path.parent)]
            name = f"{package}.{name.replace('.', '_')}"
        else:
            self.share(path.parent)
            used = self.plugins.get(name, path) != path or taken(name, str(path))
            if used or not name.isidentifier():
                name = f"zoo_plugin_{self.digest_of(path)}"
        self.plugins[name] = path
        self.files[name] = str(path)
        return name

    def share(self, folder: Path) -> None:
        if folder not in self.folders:
            self.folders.append(folder)

    def absorb(self, other: "LocalCode") -> None:
        """Take over what a copy in another process has found and read."""
        for folder in other.folders:
            self.share(folder)
        self.files |= other.files
        self.packages |= other.packages
        self.beside |= other.beside
        self.contents = other.contents | self.contents

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "originals": {}}

    def relative(self, path: Path | str) -> str:
        """A path as the matchup file would give it."""
        return Path(os.path.relpath(path, self.folders[0])).as_posix()

    def digest_of(self, path: Path) -> str:
        return hashlib.sha256(os.fsencode(self.relative(path))).hexdigest()[:12]

    def owns(self, name: str) -> bool:
        return name in self.files or name in self.packages or name in self.packed_objects

    @contextlib.contextmanager
    def importable(self, keeping: dict[str, ModuleType] | None = None) -> Iterator[None]:
        """Local modules can be imported inside this block. After it, only `keeping` has them."""
        kept = {} if keeping is None else keeping
        outer = self.withdraw_modules()
        sys.modules.update(kept)
        sys.meta_path.insert(0, self)
        try:
            with absolute_search_path(), undoing_registrations(self.owns), self.apart():
                yield
        finally:
            sys.meta_path.remove(self)
            kept.update(self.withdraw_modules())
            sys.modules.update(outer)

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """A block that starts in the matchup file's folder, and leaves the process as it was."""
        self.search_path, earlier = list(sys.path), len(self.added)
        try:
            with working_in(self.folders[0]):
                yield
        finally:
            sys.path[:] = [each for each in sys.path if each not in self.added[earlier:]]
            del self.added[earlier:]
            for name in self.aliases:
                sys.modules.pop(name, None)
            self.aliases, self.private = set(), ""

    def withdraw_modules(self) -> dict[str, ModuleType]:
        names = (*self.files, *self.packages, *self.packed_objects)
        return {name: sys.modules.pop(name) for name in names if name in sys.modules}

    @contextlib.contextmanager
    def setting_aside(self, folders: Collection[Path]) -> Iterator[None]:
        """Hide what the caller has imported from these folders: the files may have changed."""

        def is_local(name: str, module: Any) -> bool:
            spec = getattr(module, "__dict__", {}).get("__spec__")
            places = spec and (spec.submodule_search_locations or [spec.origin or ""])
            return any(Path(place).parent in folders for place in places or ())

        tops = {n for n, m in list(sys.modules.items()) if "." not in n and is_local(n, m)}
        tops -= {"__main__", *host_packages()}
        hidden = {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] in tops}
        try:
            yield
        finally:
            sys.modules.update(hidden)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.packed_objects:
            return ModuleSpec(name, self, origin="parcel")
        if not self.owns(name):
            self.search(name)
        if path is None and not self.owns(name) and self.qualified(self.private, name) != name:
            return ModuleSpec(name, self)  # importlib and pickle ask by the bare name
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
        origin, locations = found[0].origin, found[0].submodule_search_locations
        if len(found) > 1 and "/" in self.relative(origin or "").removesuffix("/__init__.py"):
            places = " and ".join(str(spec.origin) for spec in found)
            raise ImportError(f"'{name}' could mean {places}; rename one of them")
        if origin and origin.endswith(".py"):
            self.files[name] = origin
        if locations is not None:
            self.packages[name] = list(locations)

    def qualified(self, importer: str, name: str) -> str:
        """The module that `import name` means inside the module `importer`."""
        package, top = importer.partition(".")[0], name.partition(".")[0]
        if not package.startswith(PRIVATE) or top == package:
            return name
        if (own := f"{package}.{top}") not in self.beside:
            is_there = PathFinder.find_spec(top, self.packages[package]) or self.owns(own)
            self.beside[own] = bool(is_there) and not is_installed(top)
        return f"{package}.{name}" if self.beside[own] else name

    def local_import(
        self,
        importer: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """The `__import__` of local modules."""
        self.adopt_search_path(importer)
        meant = name if level else self.qualified(importer, name)
        try:
            module = builtins.__import__(meant, globals, locals, fromlist, level)
        finally:
            self.search_path = list(sys.path)  # what a library has added is its own affair
        patches.watch(self.owns)  # before the importer can patch what it got
        if meant != name and fromlist == []:  # C code, which will look in `sys.modules`
            importlib.import_module(name)
        return module if fromlist or meant == name else sys.modules[".".join(meant.split(".")[:2])]

    def adopt_search_path(self, module: str) -> None:
        """A folder that local code puts on `sys.path` is local too, and as private as that code."""
        if sys.path == self.search_path:
            return
        new = [each for each in sys.path if each not in self.search_path]
        self.search_path, package = list(sys.path), module.partition(".")[0]
        self.added += new
        for folder in (Path(each).resolve() for each in new):
            if folder in self.folders or in_site_packages(str(folder)) or not folder.is_dir():
                continue
            if not package.startswith(PRIVATE):
                self.share(folder)
            elif str(folder) not in self.packages[package]:
                self.packages[package].append(str(folder))
                self.beside = {name: own for name, own in self.beside.items() if own}

    def get_filename(self, name: str) -> str:
        return self.files[name]

    def get_data(self, path: str) -> bytes:
        if not path.endswith(".py"):  # for `pkgutil.get_data`
            sys.audit("zoo.read", path)
            return Path(path).read_bytes()
        if path not in self.contents:
            self.contents[path] = Path(path).read_bytes()
        return self.contents[path]

    def exec_module(self, module: ModuleType) -> None:
        name, namespace = module.__name__, vars(module)
        if name in self.packed_objects:
            parcel = self.packed_objects[name]
            is_home = name in self.originals and parcel.has_code
            namespace["value"] = self.originals[name] if is_home else parcel.open()
            return
        if name not in self.files:
            self.aliases.add(name)
            sys.modules[name] = importlib.import_module(self.qualified(self.private, name))
            return
        path = self.files[name]
        sys.audit("zoo.import", path, content := self.get_data(path))
        code, lines = compile_source(path, content)
        linecache.cache[path] = (0, None, lines, path)  # tracebacks quote the code that ran
        self.private = name if name.startswith(PRIVATE) else self.private
        importer = functools.partial(self.local_import, name)
        namespace["__builtins__"] = {**vars(builtins), "__import__": importer}
        try:
            exec(code, namespace)
        finally:
            self.adopt_search_path(name)


@functools.lru_cache(1024)
def compile_source(path: str, content: bytes) -> tuple[CodeType, list[str]]:
    code = compile(content, path, "exec", dont_inherit=True)
    return code, decode_source(content).splitlines(keepends=True)


def origin_elsewhere(name: str) -> str | None:
    """The file that Python's own finders would import for a top-level name."""
    others = (finder for finder in sys.meta_path if not isinstance(finder, LocalCode))
    spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
    return spec.origin if spec else None


def taken(name: str, origin: str | None) -> bool:
    """Whether a top-level name means some other module already."""
    if name in sys.modules:
        return True
    other = origin_elsewhere(name)
    return other is not None and Path(other).resolve() != Path(origin or "").resolve()


def is_installed(name: str) -> bool:
    known = name in sys.stdlib_module_names or name in host_packages()
    return known or in_site_packages(origin_elsewhere(name) or "")
