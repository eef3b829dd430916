"""Writes files atomically, and turns labels into safe file names."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.interface.errors import BadInput

BOARD_FILES = ("md", "json", "html")  # the formats that are written into the results folder
LONGEST_NAME = 60


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` when the block succeeds."""
    draft = path.parent / f".draft.{os.getpid()}"
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def file_names(labels: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """Map each label to a safe file name that is unique even where case is ignored."""
    names, used = {}, set(reserved)
    for label in dict.fromkeys(labels):
        name = stem = re.sub(r"[^\w-]+", "_", label)[:LONGEST_NAME].strip("_-") or "unnamed"
        copies = 1
        while name.casefold() in used:
            copies += 1
            name = f"{stem}_{copies}"
        used.add(name.casefold())
        names[label] = name
    return names
