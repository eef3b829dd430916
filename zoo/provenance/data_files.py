"""Hashes the data that runs read: files, folder listings, and the patterns under `files:`."""

import functools
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.provenance.code import Stamp, read_source, stamp

MISSING = "missing"
DECLARED = "files: "  # the prefix of an input that is a pattern from `files:`


def current_digest(name: str, folder: Path) -> str:
    """The digest of an input as it is now.

    `name` is relative to `folder`. It is a pattern if it starts with `DECLARED`, a folder's listing
    if it ends in a slash, and otherwise a file.
    """
    if name.startswith(DECLARED):
        found = matches(name.removeprefix(DECLARED), folder)
        return digest_of_lines(f"{each} {file_digest(str(folder / each))}" for each in found)
    if not name.endswith("/"):
        return file_digest(str(folder / name))
    try:
        return digest_of_lines(
            sorted(filter(is_data, (each.name for each in (folder / name).iterdir())))
        )
    except OSError:
        return MISSING


def matches(pattern: str, folder: Path) -> Iterator[str]:
    """Yield the files that a path or a pattern matches, and all files inside matching folders."""
    for found in expand(pattern, folder):
        inside = (
            expand(f"{glob.escape(found)}/**", folder) if (folder / found).is_dir() else [found]
        )
        for each in inside:
            if (folder / each).is_file() and "__pycache__" not in Path(each).parts:
                yield each


def expand(pattern: str, folder: Path) -> list[str]:
    """The paths that a pattern matches. A path that exists is taken literally."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111, which would drop a leading ./
    if (folder / pattern).exists():
        return [pattern]
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207


def is_data(name: str) -> bool:
    return not name.startswith(".") and name not in ("__pycache__", "results")


def digest_of_lines(lines: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest()


def file_digest(path: str) -> str:
    return cached_digest(path, stamp(path))


@functools.lru_cache(100_000)
def cached_digest(path: str, when: Stamp | None) -> str:
    """A file's digest. `when` is there only so that the cache misses once the file has changed."""
    if not Path(path).is_file():  # reading a pipe or a device would consume its data
        return MISSING
    try:
        with Path(path).open("rb") as file:
            if path.endswith(".py"):
                return read_source(file.read())[0]
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return MISSING
