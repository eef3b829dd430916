"""Reads an entry's `grid`, `tune` and `tuned`."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, model_validator

from zoo.config.document import Document, KeyPath
from zoo.config.schema import Section, Seeds, check_value, format_value
from zoo.parts.parameters import Count
from zoo.records.matchup import inline_yaml

MAX_GRID = 10_000


class Range(Section):
    """A range to search: of integers, if its ends are whole and the parameter is an int."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def is_ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("needs 'low' below 'high', and above 0 with 'log'")
        return self


class Tuned(Section):
    """The number of trials and the seeds that `zoo tune` used for an entry."""

    trials: Count
    seeds: Seeds


Choices = Annotated[list[Any], Field(min_length=1)]
Domain = Range | list[Any]


def read_as(document: Document, place: KeyPath, value: Any, kind: Any) -> Any:
    """Validate a value as the type `kind`, or report its problems and return None."""
    adapter = TypeAdapter(tuple[kind])

    def validate(given: Any) -> Any:
        return adapter.validate_python((given,))[0]

    return validate(value) if check_value(document, place, value, validate, kind) else None


def read_domains(
    document: Document, place: KeyPath, data: Any, *, ranges: bool
) -> dict[str, Domain | None]:
    """Read each parameter's values: a list or, if `ranges` is true, also a range or null."""
    if not isinstance(data, dict):
        example = "{alpha: {low: 0.01, high: 1, log: true}}" if ranges else "{alpha: [0.1, 0.5]}"
        document.report(place, f"'{place[-1]}' should be like {example}, not {format_value(data)}.")
        return {}
    domains: dict[str, Domain | None] = dict.fromkeys(data)
    for name, value in data.items():
        if value is not None or not ranges:
            kind = Range if ranges and isinstance(value, dict) else Choices
            domains[name] = read_as(document, (*place, name), value, kind)
    return domains


def extremes(domain: Domain | None) -> list[Any]:
    """The values to validate for a domain: the ends of a range, or all of a list."""
    return [domain.low, domain.high] if isinstance(domain, Range) else domain or []


def grid_size(grid: Mapping[str, list[Any]]) -> int:
    return math.prod(map(len, grid.values()))


def grid_points(grid: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def grid_label(family: str, values: Mapping[str, Any]) -> str:
    return " ".join([family, *(f"{name}={inline_yaml(value)}" for name, value in values.items())])
