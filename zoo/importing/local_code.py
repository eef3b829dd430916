"""Imports the user's own files. Each is read once, at launch, and imported anew for every run."""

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

PRIVATE_PREFIX = "zoo_folder_"  # followed by a digest, this names a private folder's package


class LocalCode(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """An import hook for the matchup file's folder and its plugins' folders.

    An installed module takes precedence over a local one of the same name. Each file is read only
    once, and workers get the contents with their copy of this object, so later edits do not reach
    the runs.

    A folder is shared or private. A private folder, such as one student's submission, is imported
    as a package of its own, so `import utils` inside it means that folder's `utils`.

    An object packed from a notebook is imported as a module whose attribute `value` is the object.
    """

    def __init__(self, folder: Path) -> None:
        self.folders = [folder]  # the shared folders; the first is the matchup file's
        self.plugins: dict[str, Path] = {}  # by module name
        self.titles: dict[str, str] = {}  # by module, the names of the plugins that a pattern found
        self.files: dict[str, str] = {}  # the path of each local module found so far
        self.packages: dict[str, list[str]] = {}  # the folders of each local package
        self.contents: dict[str, bytes] = {}  # by path
        self.packed_objects: dict[str, PackedObject] = {}
        # The objects before packing. Unpickling one in the process that packed it would overwrite
        # the methods of its classes.
        self.originals: dict[str, Any] = {}
        # By "package.name": whether `import name` in that private package means its own module.
        self.is_private_module: dict[str, bool] = {}
        self.private_package = ""  # the private package in use
        self.aliases: set[str] = set()  # the bare names under which its modules are imported too
        self.seen_sys_path: list[str] = []  # `sys.path` as last seen
        self.added_folders: list[str] = []  # those that local code has put on `sys.path`

    def add_plugin(self, path: Path, *, private: bool = False) -> str:
        """Make a file importable and return its module's name: its stem, if that name is free."""
        name = path.stem
        if private and path.parent != self.folders[0]:
            package = PRIVATE_PREFIX + self.digest_of(path.parent)
            self.packages[package] = [str(path.parent)]
            name = f"{package}.{name.replace('.', '_')}"
        else:
            self.add_shared_folder(path.parent)
            used = self.plugins.get(name, path) != path or is_name_taken(name, str(path))
            if used or not name.isidentifier():
                name = f"zoo_plugin_{self.digest_of(path)}"
        self.plugins[name] = path
        self.files[name] = str(path)
        return name

    def add_shared_folder(self, folder: Path) -> None:
        if folder not in self.folders:
            self.folders.append(folder)

    def merge(self, other: "LocalCode") -> None:
        """Add the modules and files that a copy of this object found in another process."""
        for folder in other.folders:
            self.add_shared_folder(folder)
        self.files |= other.files
        self.packages |= other.packages
        self.is_private_module |= other.is_private_module
        self.contents = other.contents | self.contents

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "originals": {}}

    def relative(self, path: Path | str) -> str:
        """A path relative to the matchup file's folder."""
        return Path(os.path.relpath(path, self.folders[0])).as_posix()

    def digest_of(self, path: Path) -> str:
        return hashlib.sha256(os.fsencode(self.relative(path))).hexdigest()[:12]

    def owns(self, name: str) -> bool:
        return name in self.files or name in self.packages or name in self.packed_objects

    @contextlib.contextmanager
    def importable(self, keeping: dict[str, ModuleType] | None = None) -> Iterator[None]:
        """Make local modules importable inside this block, and remove them afterwards.

        To use the same modules again in a later block, pass the same dict as `keeping` to both.
        """
        kept = {} if keeping is None else keeping
        outer = self.pop_modules()
        sys.modules.update(kept)
        sys.meta_path.insert(0, self)
        try:
            with absolute_search_path(), undoing_registrations(self.owns), self.isolated():
                yield
        finally:
            sys.meta_path.remove(self)
            kept.update(self.pop_modules())
            sys.modules.update(outer)

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Run a block in the matchup file's folder, and then undo its changes to the process."""
        self.seen_sys_path, earlier = list(sys.path), len(self.added_folders)
        try:
            with working_in(self.folders[0]):
                yield
        finally:
            sys.path[:] = [each for each in sys.path if each not in self.added_folders[earlier:]]
            del self.added_folders[earlier:]
            for name in self.aliases:
                sys.modules.pop(name, None)
            self.aliases, self.private_package = set(), ""

    def pop_modules(self) -> dict[str, ModuleType]:
        names = (*self.files, *self.packages, *self.packed_objects)
        return {name: sys.modules.pop(name) for name in names if name in sys.modules}

    @contextlib.contextmanager
    def hiding_imported(self, folders: Collection[Path]) -> Iterator[None]:
        """Hide the modules already imported from these folders: their files may have changed."""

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
            return ModuleSpec(name, self, origin="packed object")
        if not self.owns(name):
            self.search(name)
        is_other_top_level = path is None and not self.owns(name)
        if is_other_top_level and self.qualified(self.private_package, name) != name:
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
        """Look for a module in the local folders, and record it in `files` or `packages`."""
        parent, _, last = name.rpartition(".")
        folders = self.packages.get(parent, []) if parent else map(str, self.folders)
        found = [spec for folder in folders if (spec := PathFinder.find_spec(last, [folder]))]
        found = [spec for spec in found if spec.origin] or found[:1]
        if not found or (not parent and is_name_taken(name, found[0].origin)):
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
        if not package.startswith(PRIVATE_PREFIX) or top == package:
            return name
        if (own := f"{package}.{top}") not in self.is_private_module:
            is_there = PathFinder.find_spec(top, self.packages[package]) or self.owns(own)
            self.is_private_module[own] = bool(is_there) and not is_installed(top)
        return f"{package}.{name}" if self.is_private_module[own] else name

    def local_import(
        self,
        importer: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """The `__import__` that local modules use, which resolves names in private folders."""
        self.adopt_added_folders(importer)
        resolved = name if level else self.qualified(importer, name)
        try:
            module = builtins.__import__(resolved, globals, locals, fromlist, level)
        finally:
            self.seen_sys_path = list(sys.path)  # a folder that a library adds is not local
        patches.watch(self.owns)  # take a snapshot before the importer can patch anything
        if resolved != name and fromlist == []:  # from C code, which will look in `sys.modules`
            importlib.import_module(name)
        if fromlist or resolved == name:
            return module
        return sys.modules[".".join(resolved.split(".")[:2])]  # `import a.b` binds the private `a`

    def adopt_added_folders(self, module: str) -> None:
        """Treat the folders that a module has added to `sys.path` as local.

        They are private if the module is private, and shared otherwise.
        """
        if sys.path == self.seen_sys_path:
            return
        new = [each for each in sys.path if each not in self.seen_sys_path]
        self.seen_sys_path, package = list(sys.path), module.partition(".")[0]
        self.added_folders += new
        for folder in (Path(each).resolve() for each in new):
            if folder in self.folders or in_site_packages(str(folder)) or not folder.is_dir():
                continue
            if not package.startswith(PRIVATE_PREFIX):
                self.add_shared_folder(folder)
            elif str(folder) not in self.packages[package]:
                self.packages[package].append(str(folder))
                self.is_private_module = {
                    name: own for name, own in self.is_private_module.items() if own
                }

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
            packed = self.packed_objects[name]
            use_original = name in self.originals and packed.has_code
            namespace["value"] = self.originals[name] if use_original else packed.open()
            return
        if name not in self.files:
            self.aliases.add(name)
            sys.modules[name] = importlib.import_module(self.qualified(self.private_package, name))
            return
        path = self.files[name]
        sys.audit("zoo.import", path, content := self.get_data(path))
        code, lines = compile_source(path, content)
        linecache.cache[path] = (0, None, lines, path)  # tracebacks quote the code that ran
        self.private_package = name if name.startswith(PRIVATE_PREFIX) else self.private_package
        importer = functools.partial(self.local_import, name)
        namespace["__builtins__"] = {**vars(builtins), "__import__": importer}
        try:
            exec(code, namespace)
        finally:
            self.adopt_added_folders(name)


@functools.lru_cache(1024)
def compile_source(path: str, content: bytes) -> tuple[CodeType, list[str]]:
    code = compile(content, path, "exec", dont_inherit=True)
    return code, decode_source(content).splitlines(keepends=True)


def origin_elsewhere(name: str) -> str | None:
    """The file that Python's own finders would import for a top-level name."""
    others = (finder for finder in sys.meta_path if not isinstance(finder, LocalCode))
    spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
    return spec.origin if spec else None


def is_name_taken(name: str, origin: str | None) -> bool:
    """Whether a top-level name already belongs to a module other than the file `origin`."""
    if name in sys.modules:
        return True
    other = origin_elsewhere(name)
    return other is not None and Path(other).resolve() != Path(origin or "").resolve()


def is_installed(name: str) -> bool:
    known = name in sys.stdlib_module_names or name in host_packages()
    return known or in_site_packages(origin_elsewhere(name) or "")
