"""Finds and hashes the code that a result depends on, by parsing imports without running them."""

import ast
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from zoo.importing.installed import library_versions, own_packages, version_of
from zoo.importing.local_code import LocalCode

Stamp = tuple[int, ...]
BLOCKS = {"body", "orelse", "finalbody", "handlers", "cases"}
PYTHON = "{}.{}".format(*sys.version_info)


def stamp(path: str) -> Stamp | None:
    """A file's times, size and inode, which change when it is edited; None if it is missing."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@dataclass(frozen=True)
class Fingerprint:
    """Identifies the code of some modules and of everything that they may import."""

    versions: dict[str, str]  # of Python and of published libraries
    digests: dict[str, str]  # of all other code, by file name, module name or object name
    modules: frozenset[str]  # the modules that the digests cover


@dataclass(frozen=True)
class InstalledCode:
    """The installed code that a plan's keys were made from. Every worker must have the same."""

    versions: dict[str, str] = field(default_factory=dict)
    modules: dict[str, tuple[str, Stamp | None]] = field(default_factory=dict)  # digest, stamp


class Sources:
    """Fingerprints modules: published libraries by version, and all other code by content."""

    def __init__(self, local: LocalCode) -> None:
        self.local = local
        self.installed = InstalledCode()
        self.locate = functools.cache(self._locate)
        self.read = functools.cache(self._read)
        self.fingerprint = functools.cache(self._fingerprint)

    def _fingerprint(self, roots: frozenset[str]) -> Fingerprint:
        """The fingerprint of these modules and of everything that they may import."""
        versions, covered = {"python": PYTHON}, {}
        pending, seen = list(roots), set(roots)
        while pending:
            name = pending.pop()
            top = name.partition(".")[0]
            if top == "__main__" or (top in sys.stdlib_module_names and not self.local.owns(top)):
                continue
            package = self.locate(top)
            library = library_versions(top, package.origin) if package else {}
            versions.update(library)
            # A library's module is parsed only if it is a root. Parsing it finds the optional
            # packages, such as a physics engine, that one of the library's environments imports.
            if (name in roots or not library) and (source := self.read(name)):
                covered[name], imports = source
                parent = name.rpartition(".")[0]
                if self.local.owns(parent):
                    imports = {*imports, parent}
                elif parent and not library and (above := self.read(parent)):
                    covered[parent] = above[0]  # hash its __init__.py, but skip that file's imports
                pending += imports - seen
                seen |= imports
        self.installed.versions.update(versions)
        digests: dict[str, str] = {}
        for title, digest in sorted((self.title(name), each) for name, each in covered.items()):
            digests[title] = digests.get(title, "") + digest  # two lambdas have one title
        return Fingerprint(dict(sorted(versions.items())), digests, frozenset(covered))

    def is_unpublished(self, module: str) -> bool:
        """Whether a module is installed, but belongs neither to zoo nor to a published library."""
        top = module.partition(".")[0]
        if self.local.owns(top) or top in ("__main__", *sys.stdlib_module_names, *own_packages()):
            return False
        package = self.locate(top)
        return package is not None and not library_versions(top, package.origin)

    def title(self, module: str) -> str:
        """The name by which a module's author knows it: its path, if it is a local file."""
        if module in self.local.packed_objects:
            return self.local.packed_objects[module].title
        path = self.local.files.get(module)
        return self.local.relative(path) if path else module

    def _locate(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        try:
            if self.local.owns(parent or name):
                return self.local.find_spec(name)
            if not parent:
                return importlib.util.find_spec(name)
            package = self.locate(parent)
            if self.local.owns(parent):
                return self.local.find_spec(name)
        except (ImportError, ValueError):
            return None
        folders = package.submodule_search_locations if package else None
        return PathFinder.find_spec(last, list(folders)) if folders else None

    def _read(self, name: str) -> tuple[str, set[str]] | None:
        """A module's digest and its imports."""
        if packed := self.local.packed_objects.get(name):
            return packed.digest, set(packed.imports)
        spec = self.locate(name)
        if spec is None or not spec.origin or not spec.has_location:
            return None
        package = name if spec.submodule_search_locations is not None else name.rpartition(".")[0]
        if self.local.owns(name):
            digest, imports = read_source(self.local.get_data(spec.origin), package)
            return digest, {self.local.qualified(name, each) for each in imports}
        before = stamp(spec.origin)
        digest, imports = read_source(Path(spec.origin).read_bytes(), package)
        self.installed.modules[name] = digest, before
        return digest, set(imports)

    def differences(self, expected: InstalledCode, modules: Iterable[str]) -> Iterator[str]:
        """Yield a message for each of these installed modules that differs from `expected`."""
        for name in modules:
            digest, old = expected.modules[name]
            spec = self.locate(name)
            untouched = spec is not None and stamp(spec.origin or "") == old
            if not untouched and (self.read(name) or [None])[0] != digest:
                yield f"{name} differs" if spec else f"{name} is missing"


def other_versions(expected: Mapping[str, str]) -> Iterator[str]:
    """Yield a message for each library whose installed version is not the expected one."""
    for name, version in expected.items():
        if (found := PYTHON if name == "python" else version_of(name)) != version:
            yield f"{name} is {found or 'missing'}, not {version}"


@functools.lru_cache(1024)
def read_source(content: bytes, package: str = "") -> tuple[str, frozenset[str]]:
    """A digest of source code that ignores comments and docstrings, and the code's imports."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # an extension module, or code that cannot run anyway
        return hashlib.sha256(content).hexdigest(), frozenset()
    imports = frozenset(scan_and_strip(tree, package))
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imports


def scan_and_strip(node: ast.AST, package: str) -> Iterator[str]:
    """Yield every name that may be an imported module.

    This also removes docstrings and `if TYPE_CHECKING` blocks from the tree, in place.
    """
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parts = package.split(".")
        above = parts[: len(parts) + 1 - node.level] if node.level else []
        if module := ".".join(filter(None, [*above, node.module])):
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
    if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
        node.body.clear()
    for name, children in ast.iter_fields(node):
        if isinstance(children, list) and name in BLOCKS:
            children[:] = [child for child in children if not is_no_op(child)]
            for child in children:
                yield from scan_and_strip(child, package)


def is_no_op(node: ast.AST) -> bool:
    """Whether a statement does nothing, like a docstring or `pass`."""
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )
