"""Writing files, so that a reader never meets half of one."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.interface.errors import BadInput
from zoo.report.board import Board, board
from zoo.report.export import BOARD_FORMATS
from zoo.report.run_summaries import ResultSource

LONGEST_NAME = 60


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the place of `path`."""
    draft = path.parent / f".draft.{os.getpid()}"
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_board(folder: Path, store: ResultSource) -> Board:
    """Write `leaderboard.md`, `.json` and `.html`, and return the board that they show."""
    found = board(store)
    for suffix in ("md", "json", "html"):
        with drafting(folder / f"leaderboard.{suffix}") as draft:
            draft.write_text(BOARD_FORMATS[suffix](found), encoding="utf-8")
    return found


def file_names(labels: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """For each label a harmless name of its own, also where a file system ignores case."""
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
