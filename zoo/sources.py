"""What code a result depends on, found by reading imports rather than running them."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from zoo.local import LocalCode

Stamp = tuple[int, int]


def stamp(path: str) -> Stamp | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Sources:
    """Fingerprints modules: published libraries by version, and all other code by content."""

    def __init__(self, local: LocalCode) -> None:
        self.local = local
        self.stamps: dict[str, Stamp | None] = {}  # of the files read that are not local
        self.locate = functools.cache(self._locate)
        self.read = functools.cache(self._read)

    def fingerprint(self, modules: Iterable[str]) -> dict[str, str]:
        """A digest or version for these modules, and for all that they may import."""
        roots = set(modules)
        found: dict[str, str] = {}
        pending, seen = list(roots), set(roots)
        while pending:
            name = pending.pop()
            top = name.partition(".")[0]
            if top in sys.stdlib_module_names and not self.local.owns(top):
                continue
            package = self.locate(top)
            versions = library_versions(top, package.origin) if package else {}
            found.update(versions)
            # A library's module is read only when it is asked for by name. That finds the optional
            # packages, such as a physics engine, behind one of its environments.
            if (name in roots or not versions) and (source := self.read(name)):
                found[f"module {name}"], imports = source
                parent = name.rpartition(".")[0]
                if self.local.owns(parent):
                    imports = {*imports, parent}
                elif parent and not versions and (above := self.read(parent)):
                    found[f"module {parent}"] = above[0]  # it runs first, but is only an index
                pending += imports - seen
                seen |= imports
        return dict(sorted(found.items()))

    def _locate(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        try:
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
        """A module's digest, which comments and docstrings do not change, and its imports."""
        spec = self.locate(name)
        if spec is None or not spec.origin or not spec.has_location:
            return None
        if self.local.owns(name):
            content = self.local.get_data(spec.origin)
        else:
            self.stamps[spec.origin] = stamp(spec.origin)
            content = Path(spec.origin).read_bytes()
        try:
            tree = ast.parse(content)
        except (SyntaxError, ValueError):  # an extension module, or code that cannot run anyway
            return hashlib.sha256(content).hexdigest(), set()
        is_package = spec.submodule_search_locations is not None
        imports = set(scan(tree, name if is_package else name.rpartition(".")[0]))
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
    documented = ast.Module | ast.ClassDef | ast.FunctionDef
    if isinstance(node, documented) and ast.get_docstring(node, clean=False) is not None:
        del node.body[0]
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from scan(child, package)


@functools.cache
def library_versions(package: str, origin: str | None) -> dict[str, str]:
    """The versions of a published package and of all that it requires; empty for other code."""
    if not {"site-packages", "dist-packages"} & set(Path(origin or "").parts):
        return {}
    names = [package] if distribution(package) else distributions_by_package().get(package, [])
    if any("dir_info" in facts[0] for name in names if (facts := distribution(name))):
        return {}  # installed from a folder, so its version says nothing about its content
    versions: dict[str, str] = {}
    pending = list(names)
    while pending:
        name = re.sub(r"[-_.]+", "-", pending.pop()).lower()
        if name not in versions and (facts := distribution(name)):
            versions[name] = facts[0]
            pending += facts[1]
    return versions


distributions_by_package = functools.cache(importlib.metadata.packages_distributions)


@functools.cache
def distribution(name: str) -> tuple[str, list[str]] | None:
    """A distribution's version, with its commit or archive if it has one, and its requirements."""
    try:
        found = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return None
    metadata = found.metadata
    lines = [line for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]
    version = f"{metadata['Version']} {found.read_text('direct_url.json') or ''}".strip()
    return version, [re.split(r"[^\w.-]", line)[0] for line in lines]
