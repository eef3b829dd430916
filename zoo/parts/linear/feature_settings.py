"""How observations become features, as a matchup file states it."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from zoo.interface.agent import Task
from zoo.interface.errors import Unsuitable

OPTIONS = {
    "table": (),
    "linear": (),
    "grid": ("bins", "max_size", "low", "high"),
    "tiles": ("bins", "tilings", "max_size", "low", "high"),
    "coarse": ("count", "radius", "low", "high"),
    "rbf": ("count", "radius", "low", "high"),
    "fourier": ("order", "low", "high"),
}
Size = Annotated[int, Field(ge=1, le=10**12)]


class Features(BaseModel):
    """A kind alone, or a mapping with `kind` and its options. `fitted` fills in those left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    kind: Literal["table", "linear", "grid", "tiles", "coarse", "rbf", "fourier"]
    bins: Size | None = None
    tilings: Size | None = None
    max_size: Annotated[int, Field(ge=1, le=2**31)] | None = None  # past it, tiles are hashed
    count: Size | None = None
    radius: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    order: Size | None = None
    low: tuple[float, ...] | None = None
    high: tuple[float, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def from_name(cls, value: Any) -> Any:
        return {"kind": value.lower()} if isinstance(value, str) else value

    @model_validator(mode="after")
    def has_only_its_options(self) -> Self:
        own = OPTIONS[self.kind]
        for name in self.model_dump(exclude_none=True):
            if name not in ("kind", *own):
                raise ValueError(f"{self.kind} takes {', '.join(own) or 'no options'}, not {name}")
        return self


# These skip validation, so that importing this module does not build the validator.
TABLE, TILES = Features.model_construct(kind="table"), Features.model_construct(kind="tiles")


def dimensions(task: Task) -> int:
    """How many numbers an observation has. An index counts as one."""
    return math.prod(task.observation_space.shape or ())


def fitted(features: Features | None, task: Task) -> Features:
    """These features with every option set. With none given: a table if finite, else tiles."""
    finite, d = not task.observation_space.shape, dimensions(task)
    features = features or (TABLE if finite else TILES)
    if features.kind == "table" and not finite:
        raise Unsuitable("a table needs finite observations. Leave 'features' out for tile coding")
    if features.kind in ("table", "linear") and finite:
        return TABLE  # which is linear in the one-hot observation
    for name in ("low", "high"):
        if finite and getattr(features, name):
            raise Unsuitable(f"the features' '{name}' is for continuous observations. Remove it")
        if (bounds := getattr(features, name)) is not None and len(bounds) != d:
            raise Unsuitable(f"the features' '{name}' needs {d} numbers, one for each dimension")

    across = 4096 ** (1 / d)  # per dimension, for a grid of a size that can still be learned
    count = features.count or 512
    # The radius of a ball that holds 16 of the centres, on average.
    ball = math.exp((math.log(16 / count) + math.lgamma(d / 2 + 1)) / d) / math.sqrt(math.pi)
    defaults = {
        "bins": min(max(round(across), 2), 16 if features.kind == "grid" else 8),
        "tilings": min(max(1 << (4 * d - 1).bit_length(), 8), 32),
        "max_size": 2**18,
        "count": count,
        "radius": ball if features.kind == "coarse" else ball / 2,
        "order": min(max(int(across / 2) - 1, 1), 5),
    }
    unset = [n for n in OPTIONS[features.kind] if n in defaults and getattr(features, n) is None]
    return features.model_copy(update={name: defaults[name] for name in unset})


def sizes(features: Features, task: Task) -> tuple[int, int]:
    """How many of these fitted features there are, and how many can be active at once."""
    if features.kind == "table":
        return task.n_observations, 1
    d, options = dimensions(task), features.model_dump()
    if features.kind in ("grid", "tiles"):
        tilings = options["tilings"] or 1
        cells = (options["bins"] + (tilings > 1)) ** min(d, 64)
        return min(tilings * cells, options["max_size"]), tilings
    if features.kind == "fourier":
        size = min((options["order"] + 1) ** min(d, 100), 10**30)
    else:
        size = (options["count"] or d) + 1
    return size, size
