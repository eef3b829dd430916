"""The size limits of a matchup file, checked on the parser's events before any data is built."""

from collections.abc import Iterable
from typing import Any

import yaml

MAX_BYTES = 2_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000  # with aliases expanded
MAX_CHARACTERS = 20_000_000  # with aliases expanded
MAX_RUNS = 1_000_000

TOO_DEEP = f"nested more than {MAX_DEPTH} deep"


def first_excess(events: Iterable[Any]) -> tuple[int, str] | None:
    """The line at which a limit is first exceeded and a message, or None.

    Aliases are never expanded: each one adds the size that was recorded for its anchor.
    """
    values = characters = 0
    opened: list[list[Any]] = []  # per open collection: anchor, counts at its start, height
    # Each anchor's values, characters and height, or None while it is open.
    anchors: dict[str, tuple[int, int, int] | None] = {}
    for event in events:
        kind, height, problem = type(event), 0, None
        if kind is yaml.ScalarEvent:
            values, characters = values + 1, characters + len(event.value)
            if event.anchor:
                anchors[event.anchor] = 1, len(event.value), 0
        elif kind is yaml.AliasEvent:
            if size := anchors.get(event.anchor, (1, 0, 0)):
                values, characters, height = values + size[0], characters + size[1], size[2]
            else:
                problem = f"the anchor '{event.anchor}' contains itself"
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            opened.append([event.anchor, values, characters, 0])
            anchors[event.anchor], values = None, values + 1
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            anchor, values_before, characters_before, inside = opened.pop()
            height = inside + 1
            anchors[anchor] = values - values_before, characters - characters_before, height
        if height and opened:
            opened[-1][3] = max(opened[-1][3], height)
        if len(opened) + height > MAX_DEPTH:
            problem = TOO_DEEP
        elif values > MAX_VALUES:
            problem = f"more than {MAX_VALUES:,} values, with aliases expanded"
        elif characters > MAX_CHARACTERS:
            problem = f"more than {MAX_CHARACTERS:,} characters, with aliases expanded"
        if problem:
            return event.start_mark.line + 1, problem
    return None
