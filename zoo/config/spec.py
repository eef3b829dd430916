"""The description of a run: all that a worker needs besides a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Score(BaseModel):
    """An episode's score, taken from `info` instead of its rewards."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    info: str
    reduce: Literal["last", "sum", "mean", "max", "min"] = "last"
    goal: Literal["max", "min"] = "max"


@dataclass(frozen=True)
class EnvSpec:
    id: str
    kwargs: Mapping[str, Any]
    max_episode_steps: int


@dataclass(frozen=True)
class WrapperSpec:
    path: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Budget:
    amount: int
    unit: Literal["steps", "episodes"] = "steps"


@dataclass(frozen=True)
class RunSpec:
    agent: str
    given: Mapping[str, Any]  # the parameters that the user set
    env: EnvSpec
    eval_env: EnvSpec
    budget: Budget
    wrappers: tuple[WrapperSpec, ...] = ()
    score: Score | None = None
    evaluations: int = 20
    eval_episodes: int = 5
    final_episodes: int = 100
    timeout: float | None = None
    uses_torch: bool = False
