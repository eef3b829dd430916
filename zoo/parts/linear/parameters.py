"""Parameters that agents over features share, each declared once with its range and its help."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from zoo.interface.errors import Unsuitable
from zoo.parts.linear import feature_settings
from zoo.parts.parameters import Count, Gamma, NSteps, PositiveShare
from zoo.parts.schedules import Schedule, Share

__all__ = ["Gamma", "NSteps"]


def number_or_mapping(value: object) -> str:
    return "schedule" if isinstance(value, Mapping | Schedule) else "number"


Scheduled = Annotated[Schedule, Tag("schedule")]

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
Features = Annotated[
    feature_settings.Features | None,
    Field(description="table, grid, tiles, coarse, rbf, fourier or linear; else a table or tiles."),
]
InitialValue = Annotated[float, Field(description="Every value before learning.")]
TraceDecay = Annotated[Share, Field(description="λ, for eligibility traces; 0 is none.")]
Traces = Annotated[
    Literal["replacing", "accumulating"], Field(description="What a visit does to its trace.")
]
FirstVisit = Annotated[
    bool, Field(description="Count only the first visit in each episode; needs a table or grid.")
]
Horizon = Annotated[
    Count | None, Field(description="Also learn, bootstrapping, after this many steps.")
]

FALLING_ALPHA = Schedule(decay="exponential", start=0.5, end=0.02)
TABLE_ALPHA = Schedule(start=0.7)
FALLING_EPSILON = Schedule(start=1.0, end=0.05, fraction=0.5)
SAMPLE_AVERAGES = Schedule(decay="visits")


def check_td(given: Mapping[str, Any]) -> None:
    if given.get("n_steps", 1) > 1 and given.get("trace_decay", 0) > 0:
        raise Unsuitable("'n_steps' and 'trace_decay' do the same job. Give one of them")


def monte_carlo_defaults(
    features: feature_settings.Features, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Where features overlap, a visit has no one place, so there are no averages to keep."""
    if features.kind in ("table", "grid"):
        return {}
    if given.get("first_visit"):
        raise Unsuitable(f"'first_visit' needs a table or a grid, not '{features.kind}'")
    return {"first_visit": False, "alpha": Schedule(decay="exponential", start=0.1, end=0.005)}
