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
    Field(description="Step size α, or a schedule for it. Visits count by state and action."),
]
StateAlpha = Annotated[
    Alpha, Field(description="Step size α, or a schedule for it. Visits count by state.")
]
Epsilon = Annotated[
    Annotated[Share, Tag("number")] | Scheduled,
    Discriminator(number_or_mapping),
    Field(description="Probability ε of a random action, or a schedule. Visits count by state."),
]
FeatureChoice = Annotated[
    feature_settings.Features | None,
    Field(
        description="table, grid, tiles, coarse, rbf, fourier or linear. By default a table for "
        "finite observations, and tiles for others."
    ),
]
InitialValue = Annotated[float, Field(description="What every value is before learning.")]
TraceDecay = Annotated[Share, Field(description="λ of the eligibility traces; 0 turns them off.")]
TraceKind = Annotated[
    Literal["replacing", "accumulating"],
    Field(description="Whether a visit resets its eligibility trace, or adds to it."),
]
Correction = Annotated[
    Literal["tree-backup", "importance", "none"],
    Field(description="How n-step returns and traces correct for exploratory actions."),
]
FirstVisit = Annotated[
    bool, Field(description="Count only the first visit in each episode; needs a table or grid.")
]
OffPolicy = Annotated[
    Literal["ordinary", "weighted"] | None,
    Field(description="Learn the greedy policy's values, by this kind of importance sampling."),
]
Importance = Annotated[
    Literal["ordinary", "weighted"],
    Field(description="The kind of importance sampling, if a behaviour policy acts."),
]
Horizon = Annotated[
    Count | None,
    Field(description="Wait at most this many steps for the episode's end, and then bootstrap."),
]

TABLE_ALPHA = Schedule(start=0.7)
FALLING_ALPHA = Schedule(decay="exponential", start=0.5, end=0.02)
SAMPLE_AVERAGES = Schedule(decay="visits")
RECENT_AVERAGES = Schedule(decay="visits", power=0.6)

FALLING_EPSILON = Schedule(start=1.0, end=0.05, fraction=0.5)
FEATURES_EPSILON = Schedule(start=0.2, end=0.01, fraction=0.5)
MONTE_CARLO_EPSILON = Schedule(start=0.5, end=0.05)


def check_td(params: Mapping[str, Any]) -> None:
    if params.get("trace_decay", 0) > 0 and params.get("n_steps", 1) > 1:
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
