"""Parameters that several agents share, each declared once with its range and its help."""

from collections.abc import Container, Mapping
from typing import Annotated, Any

from pydantic import Field

from zoo.interface.parameters import declared_defaults as declared_defaults
from zoo.parts.schedules import Share

LARGEST = 10**12  # far above real use, and safe in 64-bit arithmetic


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Positive = Annotated[float, Field(gt=0)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]

Gamma = Annotated[Share, Field(description="Discount.")]
NSteps = Annotated[Count, Field(description="Rewards in a target before it bootstraps.")]


def without(fitted: Mapping[str, Any], fixed: Container[str]) -> dict[str, Any]:
    return {name: value for name, value in fitted.items() if name not in fixed}
