"""Gives up on a matchup, or on one agent in it, whose every run fails in the same way."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from zoo.records.matchup import Contest
from zoo.scheduler.messages import Finished

# An agent alone gets more tries: diverging on most seeds is a result too.
FOR_A_MATCHUP, FOR_AN_AGENT = 5, 10


@dataclass(frozen=True)
class Group:
    title: str
    keys: frozenset[str]
    tries: int


class Cutoff:
    def __init__(self, contests: Sequence[Contest], succeeded: Collection[str]) -> None:
        """`succeeded` are the keys that have a good run already."""
        self.succeeded = set(succeeded)
        self.failures: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.groups: defaultdict[str, list[Group]] = defaultdict(list)
        self.abandoned: set[str] = set()
        self.fresh: set[str] = set()
        for contest in contests:
            keys = frozenset(each.key for each in contest.contestants)
            whole = Group(f"'{contest.name}'", keys, FOR_A_MATCHUP)
            for each in contest.contestants:
                title = f"'{each.label}' in '{contest.name}'"
                self.groups[each.key] += [whole, Group(title, frozenset({each.key}), FOR_AN_AGENT)]

    def hear(self, finished: Finished) -> list[str]:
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
