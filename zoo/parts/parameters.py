"""Parameters that several agents share, each declared once with its range and its help."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from zoo.parts.schedules import Schedule, Share

LARGEST = 10**12  # far above real use, and safe in 64-bit arithmetic


def number_or_mapping(value: object) -> str:
    return "schedule" if isinstance(value, Mapping | Schedule) else "number"


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Positive = Annotated[float, Field(gt=0)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Scheduled = Annotated[Schedule, Tag("schedule")]

Gamma = Annotated[Share, Field(description="Discount.")]
NSteps = Annotated[Count, Field(description="Rewards in a target before it bootstraps.")]

# Tabular agents
Alpha = Annotated[
    Annotated[PositiveShare, Tag("number")] | Scheduled,
    Discriminator(number_or_mapping),
    Field(description="Step size. A schedule's visits are to the state and action."),
]
Epsilon = Annotated[
    Annotated[Share, Tag("number")] | Scheduled,
    Discriminator(number_or_mapping),
    Field(description="Chance of a random action. A schedule's visits are to the state."),
]
Features = Annotated[Literal["table"], Field(description="How observations are represented.")]
InitialValue = Annotated[float, Field(description="Every action value before learning.")]
