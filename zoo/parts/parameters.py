"""Parameters that several agents share, each declared once with its range and its help."""

import inspect
from collections.abc import Container, Mapping
from typing import Annotated, Any

from pydantic import Field

from zoo.parts.schedules import Share

LARGEST = 10**12  # far above real use, and safe in 64-bit arithmetic


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Positive = Annotated[float, Field(gt=0)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]

Gamma = Annotated[Share, Field(description="Discount.")]
NSteps = Annotated[Count, Field(description="Rewards in a target before it bootstraps.")]


def variants_defaults(cls: type, base: type) -> dict[str, Any]:
    """Those that subclasses of `base` declare, which `base` must not fit to the task."""
    variants = reversed(cls.__mro__[: cls.__mro__.index(base)])
    constructors = filter(None, (vars(each).get("__init__") for each in variants))
    declared = (p for each in constructors for p in inspect.signature(each).parameters.values())
    return {each.name: each.default for each in declared if each.default is not each.empty}


def without(fitted: Mapping[str, Any], fixed: Container[str]) -> dict[str, Any]:
    return {name: value for name, value in fitted.items() if name not in fixed}
