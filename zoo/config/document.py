"""A matchup file or mapping, and the problems found in it so far."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zoo.config.limits import MAX_DEPTH
from zoo.config.yaml_reader import KeyPath, Reader
from zoo.interface.errors import BadInput

__all__ = ["Document", "KeyPath", "Source"]

Source = Path | Mapping[str, Any]


class Document:
    """`is_name(place)` says where a file's value is text whatever it looks like, as a label is."""

    def __init__(self, source: Source, is_name: Callable[[KeyPath], bool]) -> None:
        self.path = source if isinstance(source, Path) else None
        self.folder = (self.path.parent if self.path else Path()).resolve()
        self.lines: dict[KeyPath, int] = {(): 1}
        self.problems: dict[str, int] = {}  # with their lines
        self.warnings: list[str] = []
        self.copies: dict[Any, str] = {}  # the matchup in the file that each expanded one is from
        if isinstance(source, Path):
            reader = Reader(source, is_name)
            self.data, self.lines, self.problems = reader.read(), reader.lines, reader.problems
        else:
            self.data = as_data(source, 0)

    def with_data(self, data: Mapping[str, Any]) -> "Document":
        """Other content, in this one's place."""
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
    def holding(self) -> Iterator[dict[str, int]]:
        """Keep the problems that a block reports apart, for the caller to decide on."""
        earlier, self.problems = self.problems, {}
        try:
            yield self.problems
        finally:
            self.problems = earlier

    def check(self) -> None:
        """Raise every problem at once, in the order of their lines."""
        if self.problems:
            raise BadInput("\n".join(sorted(self.problems, key=self.problems.__getitem__)))


def as_data(value: Any, depth: int) -> Any:
    """A copy of the caller's mapping, in the types that a file would give where there are any."""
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
