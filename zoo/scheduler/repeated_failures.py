"""Stops a matchup, or one of its entries, early when every run fails in the same way."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from zoo.records.matchup import Matchup
from zoo.scheduler.messages import FinishedRun

# A single entry gets more tries, because diverging on most seeds is a result too.
MATCHUP_TRIES, ENTRY_TRIES = 5, 10


@dataclass(frozen=True)
class FailureGroup:
    """Keys that are abandoned together, after `tries` failures and no success."""

    title: str
    keys: frozenset[str]
    tries: int


class RepeatedFailures:
    def __init__(self, matchups: Sequence[Matchup], succeeded: Collection[str]) -> None:
        """`succeeded` holds the keys that already have a successful run."""
        self.succeeded = set(succeeded)
        self.failures: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.groups: defaultdict[str, list[FailureGroup]] = defaultdict(list)
        self.abandoned: set[str] = set()
        self.unreported: set[str] = set()
        for matchup in matchups:
            keys = frozenset(entry.key for entry in matchup.entries)
            whole = FailureGroup(f"'{matchup.name}'", keys, MATCHUP_TRIES)
            for entry in matchup.entries:
                title = f"'{entry.label}' in '{matchup.name}'"
                alone = FailureGroup(title, frozenset({entry.key}), ENTRY_TRIES)
                self.groups[entry.key] += [whole, alone]

    def record(self, finished: FinishedRun) -> list[str]:
        """Count a finished run, and return a message for each group that is now abandoned."""
        key, error = finished.job.key, finished.result.error
        if error is None:
            self.succeeded.add(key)
            return []
        # Errors that differ only in their numbers count as the same error.
        self.failures[key][re.sub(r"-?\d[\d.]*", "0", error)] += 1
        notes = []
        for group in self.groups[key]:
            if not group.keys <= self.abandoned and self.should_abandon(group):
                self.abandoned |= group.keys
                self.unreported |= group.keys
                notes.append(f"Stopped {group.title} early, as every run failed alike: {error}")
        return notes

    def should_abandon(self, group: FailureGroup) -> bool:
        if group.keys & self.succeeded or not all(self.failures[key] for key in group.keys):
            return False
        causes: Counter[str] = sum((self.failures[key] for key in group.keys), Counter())
        return len(causes) == 1 and causes.total() >= group.tries

    def newly_abandoned(self) -> set[str]:
        """Return the keys that have been abandoned since the last call."""
        unreported, self.unreported = self.unreported, set()
        return unreported
