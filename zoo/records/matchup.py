"""What a board is made of. It is stored with the runs, so that reading them needs no plugin."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from zoo.interface.errors import BadInput, suggest


@dataclass(frozen=True)
class Entry:
    label: str
    agent: str
    params: dict[str, Any]
    versions: dict[str, str]  # of the libraries behind its runs
    reference: bool  # shown, but never ranked
    key: str
    unmasked: bool = False  # it cannot honour the matchup's action masks, so is not ranked
    stale: str | None = None  # what has changed since its runs, if they were kept all the same
    family: str | None = None  # the label whose `grid` it comes from
    varied: dict[str, Any] = field(default_factory=dict)  # its values in that grid
    tuned: dict[str, Any] | None = None  # the `trials` and `seeds` that chose its parameters
    max_seeds: int | None = None  # it plays only the first so many of the matchup's
    note: str | None = None  # what the agent has to say of itself, with these parameters


@dataclass(frozen=True)
class Matchup:
    name: str
    env: str
    budget: int
    unit: str
    max_episode_steps: int
    limit_imposed: bool  # by the host, on an environment that has none
    metric: str
    score: str  # what an episode's score is: "return", "RMS error" or a key of its info
    goal: str
    baseline: str | None
    seeds: list[int]
    entries: list[Entry]
    held_out: bool = False  # whether the environment that scores differs from the one that trains
    reference: float | None = None  # the score that the file says counts as 1, across matchups
    survey: str | None = None  # the key of the run, on seed 0, that measures the environment itself
    #: What must be equal for two boards' matchups to be the same, by the names that files use.
    identity: dict[str, Any] = field(default_factory=dict)

    def seeds_for(self, entry: Entry) -> list[int]:
        return self.seeds[: entry.max_seeds]


def find_entry(matchups: list[Matchup], name: str, agent: str) -> tuple[Matchup, Entry]:
    by_name = {matchup.name: matchup for matchup in matchups}
    if name not in by_name:
        raise BadInput(f"there is no matchup '{name}'. {suggest(name, by_name)}")
    rows = by_name[name].entries
    alike = [each for each in rows if each.label.casefold() == agent.casefold()]
    if not alike:
        hint = suggest(agent, (each.label for each in rows))
        raise BadInput(f"'{name}' has no agent '{agent}'. {hint}")
    return by_name[name], min(alike, key=lambda each: each.label != agent)


def written(value: Any) -> str:
    """JSON data, as briefly as a matchup file could have it."""
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def grid_label(family: str, values: Mapping[str, Any]) -> str:
    return " ".join([family, *(f"{name}={written(value)}" for name, value in values.items())])
