"""Gives up on a matchup, or on one agent in it, whose every run fails in the same way."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from zoo.records.matchup import Matchup
from zoo.scheduler.messages import FinishedRun

# An agent alone gets more tries: diverging on most seeds is a result too.
FOR_A_MATCHUP, FOR_AN_AGENT = 5, 10


@dataclass(frozen=True)
class Group:
    title: str
    keys: frozenset[str]
    tries: int


class RepeatedFailures:
    def __init__(self, matchups: Sequence[Matchup], succeeded: Collection[str]) -> None:
        """`succeeded` are the keys that have a good run already."""
        self.succeeded = set(succeeded)
        self.failures: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.groups: defaultdict[str, list[Group]] = defaultdict(list)
        self.abandoned: set[str] = set()
        self.fresh: set[str] = set()
        for matchup in matchups:
            keys = frozenset(each.key for each in matchup.entries)
            whole = Group(f"'{matchup.name}'", keys, FOR_A_MATCHUP)
            for each in matchup.entries:
                title = f"'{each.label}' in '{matchup.name}'"
                self.groups[each.key] += [whole, Group(title, frozenset({each.key}), FOR_AN_AGENT)]

    def hear(self, finished: FinishedRun) -> list[str]:
        """Returns what to tell the user."""
        key, error = finished.job.key, finished.result.error
        if error is None:
            self.succeeded.add(key)
            return []
        self.failures[key][re.sub(r"-?\d[\d.]*", "0", error)] += 1
        notes = []
        for group in self.groups[key]:
            if not group.keys <= self.abandoned and self.is_hopeless(group):
                self.abandoned |= group.keys
                self.fresh |= group.keys
                notes.append(f"Stopped {group.title} early, as every run failed alike: {error}")
        return notes

    def is_hopeless(self, group: Group) -> bool:
        if group.keys & self.succeeded or not all(self.failures[key] for key in group.keys):
            return False
        causes: Counter[str] = sum((self.failures[key] for key in group.keys), Counter())
        return len(causes) == 1 and causes.total() >= group.tries

    def newly_abandoned(self) -> set[str]:
        fresh, self.fresh = self.fresh, set()
        return fresh
