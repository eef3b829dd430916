"""Parameters that several agents share, each declared once with its range and its help."""

from typing import Annotated

from pydantic import Field

from zoo.parts.schedules import Share

LARGEST = 10**12  # far above real use, and safe in 64-bit arithmetic


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Positive = Annotated[float, Field(gt=0)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]

Gamma = Annotated[Share, Field(description="Discount.")]
NSteps = Annotated[Count, Field(description="Rewards in a target before it bootstraps.")]
