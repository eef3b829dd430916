"""The records of a matchup and its entries. They are stored, so a board needs no plugin."""

import json
from dataclasses import dataclass, field
from typing import Any

from zoo.interface.errors import BadInput, suggest


@dataclass(frozen=True)
class Entry:
    """An agent with its settings in a matchup: one row of the board."""

    label: str
    agent: str
    params: dict[str, Any]
    versions: dict[str, str]  # of the libraries behind its runs
    reference: bool  # whether it is a planner, which is shown but never ranked
    key: str
    unmasked: bool = False  # it ignores the matchup's action masks, so it is not ranked
    stale: str | None = None  # what has changed since its runs, if those were kept anyway
    family: str | None = None  # the label whose `grid` it comes from
    varied: dict[str, Any] = field(default_factory=dict)  # its values in that grid
    tuned: dict[str, Any] | None = None  # the `trials` and `seeds` that chose its parameters
    max_seeds: int | None = None  # it runs on only this many of the matchup's seeds
    note: str | None = None  # what `Agent.note` returned for these parameters


@dataclass(frozen=True)
class Matchup:
    """A comparison of entries on one environment, with the same budget and seeds."""

    name: str
    env: str
    budget: int
    unit: str
    max_episode_steps: int
    limit_imposed: bool  # whether the host set that limit, because the environment has none
    metric: str
    score: str  # what an episode's score is: "return", "RMS error" or a key of its info
    goal: str
    baseline: str | None
    seeds: list[int]
    entries: list[Entry]
    held_out: bool = False  # whether the environment that scores differs from the one that trains
    reference: float | None = None  # the score that counts as 1 when scores are normalised
    survey: str | None = None  # the key of the run, on seed 0, that measures random baselines
    #: The settings that must be equal for this matchup to be merged with one from another store.
    identity: dict[str, Any] = field(default_factory=dict)

    def seeds_for(self, entry: Entry) -> list[int]:
        return self.seeds[: entry.max_seeds]


def find_entry(matchups: list[Matchup], name: str, agent: str) -> tuple[Matchup, Entry]:
    """Look up a matchup by its name, and one of its entries by its label in any letter case."""
    by_name = {matchup.name: matchup for matchup in matchups}
    if name not in by_name:
        raise BadInput(f"there is no matchup '{name}'. {suggest(name, by_name)}")
    rows = by_name[name].entries
    alike = [each for each in rows if each.label.casefold() == agent.casefold()]
    if not alike:
        hint = suggest(agent, (each.label for each in rows))
        raise BadInput(f"'{name}' has no agent '{agent}'. {hint}")
    return by_name[name], min(alike, key=lambda each: each.label != agent)


def inline_yaml(value: Any) -> str:
    """Format JSON data as it could be written on one line of a matchup file."""
    return json.dumps(value, ensure_ascii=False).replace('"', "")
