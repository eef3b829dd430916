"""Digests of the data that runs read: files, folders' listings, and the patterns under `files:`."""

import functools
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.provenance.code import Stamp, read_source, stamp

MISSING = "missing"
DECLARED = "files: "  # marks a pattern; a name that ends in / is a listing, and any other a file


def current_digest(name: str, folder: Path) -> str:
    """`name` is relative to the matchup file's folder."""
    if name.startswith(DECLARED):
        found = matches(name.removeprefix(DECLARED), folder)
        return joined(f"{each} {file_digest(str(folder / each))}" for each in found)
    if not name.endswith("/"):
        return file_digest(str(folder / name))
    try:
        return joined(sorted(filter(is_data, (each.name for each in (folder / name).iterdir()))))
    except OSError:
        return MISSING


def matches(pattern: str, folder: Path) -> Iterator[str]:
    """The files that a path or a pattern stands for, with those inside folders."""
    for found in expand(pattern, folder):
        inside = (
            expand(f"{glob.escape(found)}/**", folder) if (folder / found).is_dir() else [found]
        )
        for each in inside:
            if (folder / each).is_file() and "__pycache__" not in Path(each).parts:
                yield each


def expand(pattern: str, folder: Path) -> list[str]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111, which would drop a leading ./
    if (folder / pattern).exists():
        return [pattern]
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207


def is_data(name: str) -> bool:
    return not name.startswith(".") and name not in ("__pycache__", "results")


def joined(lines: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest()


def file_digest(path: str) -> str:
    return digest_at(path, stamp(path))


@functools.lru_cache(100_000)
def digest_at(path: str, when: Stamp | None) -> str:
    if not Path(path).is_file():  # and reading a pipe or a device would take what is in it
        return MISSING
    try:
        with Path(path).open("rb") as file:
            if path.endswith(".py"):
                return read_source(file.read())[0]
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return MISSING
