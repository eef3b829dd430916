"""What a run comes back with."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray


class Point(NamedTuple):
    steps: int
    episodes: int
    seconds: float
    score: float
    online: float | None  # of the training episodes that ended since the point before


class Grid(TypedDict):
    cells: list[str]  # a row each, in the symbols of `Model`
    moves: list[list[int]]  # by action: down, right
    live: list[int]  # the cells in which an agent may have to act


class Survey(TypedDict):
    """What an environment gives to a policy that never looks."""

    random: float
    constants: list[float]  # the extremes among constant actions
    grid: Grid | None


class PolicyMap(TypedDict):
    """In base64, because every run on a grid has one."""

    chances: str  # uint8 percentages, by cell and action
    values: str  # little-endian float32, by cell: the policy's expected return from there


def pack_map(chances: NDArray[np.float64], values: NDArray[np.float64]) -> PolicyMap:
    largest = np.finfo(np.float32).max
    arrays = np.rint(100 * chances).astype(np.uint8), values.clip(-largest, largest).astype("<f4")
    first, second = (base64.b64encode(array.tobytes()).decode() for array in arrays)
    return PolicyMap(chances=first, values=second)


def unpack_map(packed: PolicyMap) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values = np.frombuffer(base64.b64decode(packed["values"]), "<f4").astype(np.float64)
    percentages = np.frombuffer(base64.b64decode(packed["chances"]), np.uint8)
    return percentages.reshape(len(values), -1) / 100, values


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
    observation_form: str | None = None  # in which the agent got them
    action_form: str | None = None
    deterministic: bool | None = None  # whether a stochastic policy was deployed by its mode
    set_aside: str | None = None  # why a model or a twin was not used
    out_of_bounds: str | None = None  # the first bound of a Box that an observation passed
    train_seconds: float = 0.0
    finished_at: str = field(default_factory=now)
    curve: list[Point] = field(default_factory=list)
    #: By name, the mean of what the agent logged up to each point of the curve from the one before.
    gauges: dict[str, list[float | None]] = field(default_factory=dict)
    policy_map: PolicyMap | None = None
    survey: Survey | None = None  # only in the run that measures a matchup's environment
