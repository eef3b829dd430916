"""Rates that change as learning goes on: step sizes and ε."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from zoo.interface.decorators import compiled

Share = Annotated[float, Field(ge=0, le=1)]

LINEAR, EXPONENTIAL, VISITS, EPISODES = range(4)
DECAYS = {"linear": LINEAR, "exponential": EXPONENTIAL, "visits": VISITS, "episodes": EPISODES}


class Schedule(BaseModel):
    """A decaying rate, as a matchup file states it.

    `linear` and `exponential` go from `start` to `end` over the first `fraction` of the budget.
    `visits` and `episodes` give start / n^power at the n-th one, but no less than `end`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    decay: Literal["linear", "exponential", "visits", "episodes"] = "linear"
    start: Share = 1.0
    end: Share = 0.0
    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    power: Annotated[float, Field(gt=0, le=1)] = 1.0

    @model_validator(mode="after")
    def fits_its_decay(self) -> Self:
        by_count = self.decay in ("visits", "episodes")
        if by_count and self.fraction != 1:
            raise ValueError("'fraction' needs 'decay: linear' or 'decay: exponential'")
        if not by_count and self.power != 1:
            raise ValueError("'power' needs 'decay: visits' or 'decay: episodes'")
        if self.decay == "exponential" and 0 in (self.start, self.end):
            raise ValueError("an exponential decay needs a 'start' and an 'end' above 0")
        return self


@compiled
class Decay:
    """A `Schedule` in the form that compiled code can use."""

    def __init__(self, schedule: Schedule) -> None:
        self.kind, self.start, self.end = DECAYS[schedule.decay], schedule.start, schedule.end
        self.fraction, self.power = schedule.fraction, schedule.power

    def at(self, progress: float, visit: float, episode: int) -> float:
        if self.kind in (VISITS, EPISODES):
            n = float(visit if self.kind == VISITS else episode)
            return max(self.start / (n if self.power == 1 else n**self.power), self.end)
        if progress >= self.fraction:
            return self.end
        if self.kind == LINEAR:
            return self.start + (self.end - self.start) * progress / self.fraction
        return float(self.start * (self.end / self.start) ** (progress / self.fraction))


@compiled
class Rate:
    """A constant or a `Schedule`, as an agent uses it."""

    decay: Decay | None = None

    def __init__(self, setting: float | Schedule) -> None:
        self.start = setting.start if isinstance(setting, Schedule) else float(setting)
        if isinstance(setting, Schedule):
            self.decay = Decay(setting)

    def at(self, progress: float, visit: float = 1.0, episode: int = 1) -> float:
        """The rate with this share of the budget spent. Visits and episodes count from 1."""
        if self.decay is None:
            return self.start
        return self.decay.at(progress, visit, episode)

    def counts_visits(self) -> bool:
        if self.decay is None:
            return False
        return self.decay.kind == VISITS
