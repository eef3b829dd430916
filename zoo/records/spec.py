"""The description of a run: everything that a worker needs, except the seed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import cloudpickle
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

PATIENCE = 600.0  # seconds without a step, after which a run counts as hung


class Score(BaseModel):
    """How to take an episode's score from `info` instead of from its rewards."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    info: str
    reduce: Literal["last", "sum", "mean", "max", "min"] = "last"
    goal: Literal["max", "min"] = "max"


def check_policy(policy: Any) -> Any:
    if not (isinstance(policy, str | list) or callable(policy)):
        raise ValueError("a policy is 'random', module.function, or a list by observation")
    return policy


PolicyConfig = Annotated[Any, AfterValidator(check_policy)]


class Prediction(BaseModel):
    """A prediction task: the policy to evaluate, and the behaviour policy if that differs."""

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
        """A hash for comparing specs, since `==` fails on arrays and `repr` abbreviates them."""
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
    """How a run must treat its environment, according to the checks before training."""

    #: How many wrappers must be applied before the reward is one number, or `info` has the score.
    score_depth: int = 0
    #: Whether the training instance also scores, because a second might differ or interfere.
    one_instance: bool = False
    shares_simulator: bool = False  # no two instances can run at once
    has_stand_ins: bool = True  # whether to ask the plugins for a model or a twin
    set_aside: str | None = None  # why a model or a twin that a plugin offers is not used

    def without_stand_ins(self, reason: str) -> Self:
        return replace(self, has_stand_ins=False, set_aside=reason) if self.has_stand_ins else self


@dataclass(frozen=True)
class RunSpec:
    """An agent, its parameters, its environment, its budget and how it is scored."""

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
    env_plugins: tuple[str, ...] = ()  # the ones among `plugins` that the environment needs
    modules: frozenset[str] = frozenset()  # the modules whose content is in the key
    uses_torch: bool = False
    env_modules: tuple[str, ...] = ()  # the local modules of the environment and its stand-ins
    # Convert every space to a `Form`, as policies stored in format 1 expect.
    always_converts: bool = False
    survey: bool = False  # the run trains no agent, and measures the random baselines


class PackedSpec(NamedTuple):
    """A pickled `RunSpec`, with the limits that the scheduler needs.

    The limits are kept outside the pickle because loading it may run the user's code.
    """

    content: bytes
    timeout: float | None
    patience: float
    exclusive: bool  # whether it must not run at the same time as another exclusive run
