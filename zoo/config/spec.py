"""The description of a run: all that a worker needs besides a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

PATIENCE = 600.0  # seconds without a step, after which a run counts as hung


class Score(BaseModel):
    """An episode's score, taken from `info` instead of its rewards."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    info: str
    reduce: Literal["last", "sum", "mean", "max", "min"] = "last"
    goal: Literal["max", "min"] = "max"


def readable_policy(policy: Any) -> Any:
    if not (isinstance(policy, str | list) or callable(policy)):
        raise ValueError("a policy is 'random', module.function, or a list by observation")
    return policy


Policy = Annotated[Any, AfterValidator(readable_policy)]


class Prediction(BaseModel):
    """The policy whose values are wanted, and the one that acts if that is another."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    policy: Policy
    behaviour: Policy | None = None
    gamma: Annotated[float, Field(ge=0, le=1)] = 1.0


@dataclass(frozen=True)
class DatasetSpec:
    path: str
    digest: str
    rows: int


@dataclass(frozen=True)
class EnvSpec:
    id: str
    kwargs: Mapping[str, Any]
    max_episode_steps: int
    masked: bool = False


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
    prediction: Prediction | None = None
    dataset: DatasetSpec | None = None
    evaluations: int = 20
    eval_episodes: int = 5
    final_episodes: int = 100
    timeout: float | None = None
    patience: float = PATIENCE
    files: tuple[str, ...] = ()  # the patterns under `files:`
    plugins: tuple[str, ...] = ()  # the local modules that the run loads as plugins
    modules: frozenset[str] = frozenset()  # those whose content is in the key
    uses_torch: bool = False
    local_env: bool = False  # whether local code is behind the environment, its model or its twin
    survey: bool = False  # no agent is trained: the run measures the environment itself
