"""The description of a run: all that a worker needs besides a seed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import cloudpickle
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


PolicyConfig = Annotated[Any, AfterValidator(readable_policy)]


class Prediction(BaseModel):
    """The policy whose values are wanted, and the one that acts if that is another."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    policy: PolicyConfig
    behaviour: PolicyConfig | None = None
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

    def digest(self) -> bytes:
        """Equal only for equal environments. `repr` abridges arrays, and `==` fails on them."""
        fields = self.id, self.kwargs, self.max_episode_steps, self.masked
        return hashlib.sha256(cloudpickle.dumps(fields)).digest()


@dataclass(frozen=True)
class WrapperSpec:
    path: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Budget:
    amount: int
    unit: Literal["steps", "episodes"] = "steps"


@dataclass(frozen=True)
class Handling:
    """How a run must treat its environment, as found when the file was checked."""

    #: How many of the wrappers it takes until the reward is one number, or `info` has the score.
    score_depth: int = 0
    #: Another instance might differ or interfere, so the one that trains also scores.
    one_instance: bool = False
    shares_simulator: bool = False  # no two instances can run at once
    has_stand_ins: bool = True  # whether to ask the plugins for a model or a twin
    set_aside: str | None = None  # why not, although they offer one

    def without_stand_ins(self, reason: str) -> Self:
        return replace(self, has_stand_ins=False, set_aside=reason) if self.has_stand_ins else self


@dataclass(frozen=True)
class RunSpec:
    agent: str
    given: Mapping[str, Any]  # the parameters that the user set
    env: EnvSpec
    eval_env: EnvSpec
    budget: Budget
    wrappers: tuple[WrapperSpec, ...] = ()
    score: Score | None = None
    held_out: bool = False  # whether `eval_env` differs from `env`
    handling: Handling = Handling()
    prediction: Prediction | None = None
    dataset: DatasetSpec | None = None
    evaluations: int = 20
    eval_episodes: int = 5
    final_episodes: int = 100
    timeout: float | None = None
    patience: float = PATIENCE
    files: tuple[str, ...] = ()  # the patterns under `files:`
    plugins: tuple[str, ...] = ()  # the local modules that the run loads as plugins
    env_plugins: tuple[str, ...] = ()  # those of them that are behind the environment
    modules: frozenset[str] = frozenset()  # those whose content is in the key
    uses_torch: bool = False
    env_modules: tuple[str, ...] = ()  # the local ones behind the environment and its stand-ins
    always_converts: bool = False  # as format 1 did, whose stored policies rest on that
    survey: bool = False  # no agent is trained: the run measures the environment itself


class PackedSpec(NamedTuple):
    """A pickled `RunSpec`. Opening it may run the user's code, so its limits are kept outside."""

    content: bytes
    timeout: float | None
    patience: float
    exclusive: bool  # no other such run may go on at the same time
