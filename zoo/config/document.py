"""Holds the content of a matchup file or mapping, and collects the problems found in it."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zoo.config.size_limits import MAX_DEPTH
from zoo.config.yaml_reader import KeyPath, YamlReader
from zoo.interface.errors import BadInput

__all__ = ["Document", "KeyPath", "Source"]

Source = Path | Mapping[str, Any]


class Document:
    """A matchup file's data, with the line of each value, and its problems and warnings.

    `is_name(place)` says whether the value at a place is a name, such as a label, which is read as
    text even if it looks like a number.
    """

    def __init__(self, source: Source, is_name: Callable[[KeyPath], bool]) -> None:
        self.path = source if isinstance(source, Path) else None
        self.folder = (self.path.parent if self.path else Path()).resolve()
        self.lines: dict[KeyPath, int] = {(): 1}
        self.problems: dict[str, int] = {}  # the line of each message
        self.warnings: list[str] = []
        self.copies: dict[Any, str] = {}  # for a list under `env`: each copy's original matchup
        if isinstance(source, Path):
            reader = YamlReader(source, is_name)
            self.data, self.lines, self.problems = reader.read(), reader.lines, reader.problems
        else:
            self.data = as_data(source, 0)

    def with_data(self, data: Mapping[str, Any]) -> "Document":
        """A copy of this document with other data, and no problems or warnings yet."""
        other = copy.copy(self)
        other.data, other.problems, other.warnings = data, {}, []
        return other

    def add_labels(self, labels: Mapping[str, Any]) -> None:
        if labels and isinstance(self.data, dict):
            own = self.data.get("agents") or {}
            if twice := [label for label in labels if label in own]:
                raise BadInput(f"'{twice[0]}' is a label in the file already. Rename one of them.")
            self.data["agents"] = {**own, **as_data(labels, 0)}

    def line_at(self, place: KeyPath) -> int:
        """The line of a place or, if the file does not have it, of its nearest parent."""
        if place[:1] == ("matchups",) and place[1:] and place[1] in self.copies:
            place = ("matchups", self.copies[place[1]], *place[2:])
        while place not in self.lines:
            place = place[:-1]
        return self.lines[place]

    def located(self, place: KeyPath, message: str) -> str:
        if self.path:
            return f"{self.path}:{self.line_at(place)}: {message}"
        return f"{''.join(f'[{part!r}]' for part in place) or 'the mapping'}: {message}"

    def report(self, place: KeyPath, message: str) -> None:
        self.problems[self.located(place, message)] = self.line_at(place)

    def warn(self, place: KeyPath, message: str) -> None:
        self.warnings.append(self.located(place, message))

    @contextlib.contextmanager
    def collecting_problems(self) -> Iterator[dict[str, int]]:
        """Collect a block's problems separately, so that the caller can decide what to do."""
        earlier, self.problems = self.problems, {}
        try:
            yield self.problems
        finally:
            self.problems = earlier

    def check(self) -> None:
        """Raise BadInput with all the problems found so far, in the order of their lines."""
        if self.problems:
            raise BadInput("\n".join(sorted(self.problems, key=self.problems.__getitem__)))


def as_data(value: Any, depth: int) -> Any:
    """Copy a caller's mapping, converting paths, ranges and NumPy scalars to YAML's types."""
    if depth > MAX_DEPTH:
        raise BadInput(f"the mapping is nested more than {MAX_DEPTH} deep, or contains itself")
    if isinstance(value, Mapping):
        return {key: as_data(item, depth + 1) for key, item in value.items()}
    if type(value) in (list, tuple, range):
        items = [as_data(item, depth + 1) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value
