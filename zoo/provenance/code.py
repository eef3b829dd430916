"""What code a result depends on, found by reading imports rather than running them."""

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
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@dataclass(frozen=True)
class Fingerprint:
    versions: dict[str, str]  # of Python and of published libraries
    digests: dict[str, str]  # of all other code, by a name that its author would know
    modules: frozenset[str]  # that the digests cover


@dataclass(frozen=True)
class Installed:
    """The installed code that a plan's keys were made from, which a worker must have too."""

    versions: dict[str, str] = field(default_factory=dict)
    modules: dict[str, tuple[str, Stamp | None]] = field(default_factory=dict)  # with digests


class Sources:
    """Fingerprints modules: published libraries by version, and all other code by content."""

    def __init__(self, local: LocalCode) -> None:
        self.local = local
        self.installed = Installed()
        self.locate = functools.cache(self._locate)
        self.read = functools.cache(self._read)
        self.fingerprint = functools.cache(self._fingerprint)

    def _fingerprint(self, roots: frozenset[str]) -> Fingerprint:
        """Of these modules, and of all that they may import."""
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
            # A library's module is read only when it is asked for by name. That finds the optional
            # packages, such as a physics engine, behind one of its environments.
            if (name in roots or not library) and (source := self.read(name)):
                covered[name], imports = source
                parent = name.rpartition(".")[0]
                if self.local.owns(parent):
                    imports = {*imports, parent}
                elif parent and not library and (above := self.read(parent)):
                    covered[parent] = above[0]  # it runs first, but is only an index
                pending += imports - seen
                seen |= imports
        self.installed.versions.update(versions)
        digests: dict[str, str] = {}
        for title, digest in sorted((self.title(name), each) for name, each in covered.items()):
            digests[title] = digests.get(title, "") + digest  # two lambdas have one title
        return Fingerprint(dict(sorted(versions.items())), digests, frozenset(covered))

    def is_unpublished(self, module: str) -> bool:
        """Whether it is installed, and neither zoo's nor a published library's."""
        top = module.partition(".")[0]
        if self.local.owns(top) or top in ("__main__", *sys.stdlib_module_names, *own_packages()):
            return False
        package = self.locate(top)
        return package is not None and not library_versions(top, package.origin)

    def title(self, module: str) -> str:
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
        if parcel := self.local.packed_objects.get(name):
            return parcel.digest, set(parcel.imports)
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

    def differences(self, expected: Installed, modules: Iterable[str]) -> Iterator[str]:
        """Those of these installed modules that are not as expected."""
        for name in modules:
            digest, old = expected.modules[name]
            spec = self.locate(name)
            untouched = spec is not None and stamp(spec.origin or "") == old
            if not untouched and (self.read(name) or [None])[0] != digest:
                yield f"{name} differs" if spec else f"{name} is missing"


def other_versions(expected: Mapping[str, str]) -> Iterator[str]:
    for name, version in expected.items():
        if (found := PYTHON if name == "python" else version_of(name)) != version:
            yield f"{name} is {found or 'missing'}, not {version}"


@functools.lru_cache(1024)
def read_source(content: bytes, package: str = "") -> tuple[str, frozenset[str]]:
    """A digest that comments and docstrings do not change, and what may be imported."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # an extension module, or code that cannot run anyway
        return hashlib.sha256(content).hexdigest(), frozenset()
    imports = frozenset(scan(tree, package))
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imports


def scan(node: ast.AST, package: str) -> Iterator[str]:
    """Yield every name that might be an imported module, and drop docstrings on the way."""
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
            children[:] = [child for child in children if not is_idle(child)]
            for child in children:
                yield from scan(child, package)


def is_idle(node: ast.AST) -> bool:
    """A docstring, or another statement that does nothing."""
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )
