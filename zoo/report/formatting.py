"""Formats numbers, durations and names for people to read."""

import math
import re
from collections.abc import Sequence
from statistics import median

NOTHING = "–"
# Control characters, line separators, text-direction overrides, surrogates and non-characters.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MAX_LISTED = 8


def printable(text: str) -> str:
    """Escape the characters that could control a terminal or break a file."""
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def clipped(text: str, most: int = 32) -> str:
    """Shorten text for a chart by cutting its middle, as long names tend to differ at the ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def decimals(scores: Sequence[float | None]) -> int:
    """Return the number of decimals that shows three or four digits of a typical score."""
    size = median([abs(score) for score in scores if score] or [1.0])
    return min(
        max(2 - math.floor(math.log10(min(size, 1e3)) - math.log10(2)), 1), 3 if size > 0.005 else 8
    )


def number(value: float | None, digits: int, sign: str = "") -> str:
    if value is None:
        return NOTHING
    if abs(value) >= 1e12 or (digits >= 8 and 0 < abs(value) < 1e-6):
        return f"{value:{sign}.3e}"
    return f"{value:{sign}z,.{digits}f}"


def interval(low: float | None, high: float | None, digits: int) -> str:
    return NOTHING if high is None else f"[{number(low, digits)}, {number(high, digits)}]"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 0.9995:
        return f"{seconds * 1000:.{int(seconds < 0.00995)}f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:,.1f} min"


def listing(names: Sequence[str], most: int = MAX_LISTED) -> str:
    """Join names as in 'a, b and c'. A list of over `most` ends in a count of the rest."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
