"""The result of a run."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray


class Point(NamedTuple):
    """One point of a learning curve."""

    steps: int
    episodes: int
    seconds: float
    score: float
    online: float | None  # the mean score of the training episodes since the previous point


class Grid(TypedDict):
    """The layout of a gridworld, on which the board draws policies."""

    cells: list[str]  # the map's rows, in the symbols of `Model.cells`
    moves: list[list[int]]  # by action: down, right
    live: list[int]  # the cells in which an agent may have to act


class Survey(TypedDict):
    """An environment's scores under policies that ignore observations, and its grid."""

    random: float  # the score of uniformly random actions
    constants: list[float]  # the lowest and highest scores of always taking the same action
    grid: Grid | None


class PolicyMap(TypedDict):
    """A policy on a gridworld and its values, in base64 because every run on a grid stores one."""

    chances: str  # action probabilities as uint8 percentages, by cell and action
    values: str  # little-endian float32, by cell: the policy's expected return from there


def pack_map(probabilities: NDArray[np.float64], values: NDArray[np.float64]) -> PolicyMap:
    largest = np.finfo(np.float32).max
    percentages = np.rint(100 * probabilities).astype(np.uint8)
    return PolicyMap(
        chances=base64.b64encode(percentages.tobytes()).decode(),
        values=base64.b64encode(values.clip(-largest, largest).astype("<f4").tobytes()).decode(),
    )


def unpack_map(packed: PolicyMap) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values = np.frombuffer(base64.b64decode(packed["values"]), "<f4").astype(np.float64)
    percentages = np.frombuffer(base64.b64decode(packed["chances"]), np.uint8)
    return percentages.reshape(len(values), -1) / 100, values


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Result:
    """The outcome of one run: one entry, trained and scored on one seed."""

    status: str = "ok"
    error: str | None = None
    log: str | None = None  # relative to the results folder
    steps: int = 0
    episodes: int = 0
    final: float | None = None
    auc: float | None = None
    online: float | None = None
    exact: bool = False  # whether the scores were computed on a model, not sampled
    optimum: float | None = None
    training_cut: float | None = None  # the fraction of training episodes that were truncated
    final_cut: float | None = None  # the same for the final policy's episodes
    engine: str | None = None
    observation_form: str | None = None  # the `Form` in which the agent got observations
    action_form: str | None = None
    deterministic: bool | None = None  # whether a stochastic policy was deployed by its mode
    set_aside: str | None = None  # why a model or a twin was not used
    out_of_bounds: str | None = None  # the first bound of a Box that an observation exceeded
    train_seconds: float = 0.0
    finished_at: str = field(default_factory=now)
    curve: list[Point] = field(default_factory=list)
    #: For each gauge, its mean between each point of the curve and the previous point.
    gauges: dict[str, list[float | None]] = field(default_factory=dict)
    policy_map: PolicyMap | None = None
    survey: Survey | None = None  # only in the run that measures a matchup's environment
