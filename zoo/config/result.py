"""What a run comes back with."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple


class Point(NamedTuple):
    steps: int
    episodes: int
    seconds: float
    score: float
    online: float | None  # of the training episodes that ended since the point before


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Result:
    status: str = "ok"
    error: str | None = None
    log: str | None = None  # relative to the results folder
    steps: int = 0
    episodes: int = 0
    final: float | None = None
    auc: float | None = None
    online: float | None = None
    exact: bool = False
    optimum: float | None = None
    training_cut: float | None = None  # the share of episodes that were truncated
    final_cut: float | None = None
    engine: str | None = None
    train_seconds: float = 0.0
    finished_at: str = field(default_factory=now)
    curve: list[Point] = field(default_factory=list)
