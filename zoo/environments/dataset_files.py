"""Reads and writes datasets of recorded steps, as NumPy's .npz or as CSV.

An observation or an action is written as a flat row of numbers. The parts of a Tuple or a Dict
follow each other in order.
"""

import csv
import hashlib
import io
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.space_conversion import parts_of
from zoo.interface.errors import BadInput, summarise

Columns = dict[str, NDArray[Any]]  # each with a row for each step

NAMES = ("observation", "action", "reward", "next_observation", "terminated", "truncated")
SUFFIXES = (".npz", ".csv")
BOOLEANS = {"true": 1.0, "false": 0.0}


def width(space: spaces.Space[Any]) -> int:
    """How many numbers a value of the space has."""
    if (parts := parts_of(space)) is not None:
        return sum(map(width, parts))
    if space.shape is None:
        raise BadInput(f"values of {space} are not numbers, so a file cannot hold them")
    return math.prod(space.shape)


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise BadInput(f"{path.name} must end in {' or '.join(SUFFIXES)}")


def write(path: Path, columns: Mapping[str, NDArray[Any]]) -> None:
    if path.suffix.lower() == ".npz":
        with path.open("xb") as archive:
            np.savez_compressed(archive, allow_pickle=False, **columns)
        return
    tables = {name: array.reshape(len(array), -1) for name, array in columns.items()}
    with path.open("x", newline="", encoding="utf-8") as text:
        writer = csv.writer(text)
        writer.writerow(
            name if table.shape[1] == 1 else f"{name}_{j}"
            for name, table in tables.items()
            for j in range(table.shape[1])
        )
        for row in zip(*tables.values(), strict=True):
            writer.writerow(number for part in row for number in part.tolist())


def read(path: Path) -> tuple[Columns, str]:
    """Return a file's columns, each with at least two axes, and the digest of its content."""
    check_suffix(path)
    try:
        content = path.read_bytes()
        found = from_npz(content) if path.suffix.lower() == ".npz" else from_csv(content)
    except (OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise BadInput(f"cannot read {path.name}: {summarise(error)}") from None
    if missing := [name for name in NAMES[:-1] if name not in found]:
        has = ", ".join(list(found)[:12]) or "nothing"
        raise BadInput(
            f"{path.name} has no '{missing[0]}'. Its headings (in CSV, the first line) "
            f"are {has}; it needs {', '.join(NAMES[:-1])}"
        )
    found.setdefault("truncated", np.zeros(found["terminated"].shape))
    lengths = {name: found[name].shape[:1] for name in NAMES}
    if len(set(lengths.values())) > 1 or lengths["reward"] in ((), (0,)):
        counts = ", ".join(f"{name} {sum(length)}" for name, length in lengths.items())
        raise BadInput(f"{path.name} needs a row for each step in every column, but has {counts}")
    columns = {
        name: found[name] if found[name].ndim > 1 else found[name][:, None] for name in NAMES
    }
    for name, column in columns.items():
        if column.dtype.kind not in "biuf":
            raise BadInput(f"'{name}' in {path.name} does not hold numbers")
        if column.dtype.kind == "f":
            require(np.abs(column) <= np.finfo(np.float32).max, name, column, "a finite float32")
    return columns, hashlib.sha256(content).hexdigest()


def require(valid: NDArray[Any], name: str, column: NDArray[Any], wanted: str) -> None:
    """Raise BadInput for the first step of a column that is not `valid`."""
    if not valid.all():
        row = int(np.nonzero(~valid)[0][0])
        shown = column[row].ravel()[:8].tolist()
        value = shown[0] if len(shown) == 1 else shown
        raise BadInput(f"step {row + 1} has the '{name}' {value}, which is not {wanted}")


def from_npz(content: bytes) -> Columns:
    with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
        unread = np.zeros(0)  # other columns are not loaded, as they may hold anything
        return {n.lower(): archive[n] if n.lower() in NAMES else unread for n in archive}


def from_csv(content: bytes) -> Columns:
    reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    rows = (row for row in reader if any(cell.strip() for cell in row))
    header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in next(rows, [])]
    if len(header) == 1 and re.search("[;_|]action[;_|]", header[0]):
        raise ValueError("its columns are not separated by commas. Save it as comma-separated CSV")
    # A column may span several headings: `action_1` is at positions["action"][1].
    positions: dict[str, dict[int, int]] = {}
    for position, heading in enumerate(header):
        name, number = re.fullmatch(r"(.*?)(?:_(\d+))?", heading, re.DOTALL).groups("0")  # type: ignore[union-attr]
        if name in NAMES and int(number) in positions.get(name, {}):
            raise ValueError(f"it has the column '{heading}' twice")
        positions.setdefault(name, {})[int(number)] = position
    wanted = [
        positions[name][j] for name in NAMES if name in positions for j in sorted(positions[name])
    ]

    def numbers(row: list[str]) -> list[float]:
        if len(row) < len(header) or any(row[len(header) :]):
            problem = f"has {len(row)} cells for {len(header)} columns. Write decimals as 0.5"
            raise ValueError(f"line {reader.line_num} {problem}")
        found = []
        for position in wanted:
            try:
                found.append(float(BOOLEANS.get(row[position].strip().lower(), row[position])))
            except ValueError:
                problem = f"has {row[position]!r} for '{header[position]}', which is not a number"
                raise ValueError(f"line {reader.line_num} {problem}") from None
        return found

    if not all(name in positions for name in NAMES[:-1]):
        return {name: np.zeros(0) for name in positions}
    table = np.fromiter(map(numbers, rows), (np.float64, (len(wanted),)))
    sizes = {name: len(positions[name]) for name in NAMES if name in positions}
    return dict(
        zip(sizes, np.split(table, np.cumsum(list(sizes.values()))[:-1], axis=1), strict=True)
    )
