"""Sets a plan against what the store holds: which runs still count, and why others do not."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from zoo.planning.plan import Plan
from zoo.provenance.data_files import DECLARED, current_digest
from zoo.provenance.keys import Provenance
from zoo.records.matchup import Entry, Matchup
from zoo.store.database import DataDigests, Store

NAMED = 3  # changes in one message


class StaleRuns:
    """A key says nothing of the data that its runs read, which is known only once they have.

    Where that data has changed, new runs go under a new edition of the key, such as `key~2`.
    `plan` is the given one, with each key replaced by the edition that holds for today's data.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self.store = store
        self.finished = functools.cache(store.finished_seeds)
        self.digest = functools.cache(lambda name: current_digest(name, plan.local.folders[0]))
        self.board = {matchup.name: matchup for matchup in store.matchups()}
        self.plan = rekeyed(plan, {key: self.edition(key) for key in plan.specs})

    def edition(self, key: str) -> str:
        known = self.store.inputs(key)
        holding = (edition for edition, inputs in known.items() if not self.changed(inputs))
        editions = itertools.chain([key], (f"{key}~{number}" for number in itertools.count(2)))
        return next(holding, None) or next(each for each in editions if each not in known)

    def changed(self, inputs: DataDigests) -> list[str]:
        names = (name.removeprefix(DECLARED) for name, old in inputs if self.digest(name) != old)
        return [f"{name} changed" for name in dict.fromkeys(names)]

    def changed_data(self, key: str) -> list[str]:
        return self.changed(self.store.inputs(key).get(key, []))

    def predecessor(self, key: str, wanted: list[int]) -> tuple[str, Provenance] | None:
        """The latest runs that the file describes alike, if they are more than the key has."""
        seeds = set(wanted)
        if key not in self.plan.provenances or seeds <= self.finished(key):
            return None
        settings_hashes = {provenance.settings_hash for provenance in self.plan.provenances[key]}
        olds = {
            k: o
            for each in settings_hashes
            for k, o in self.store.provenances(settings_hash=each).items()
        }
        best = max([key, *olds], key=lambda each: len(seeds & self.finished(each)))
        return None if best == key else (best, olds[best])

    def on_board(self, matchup: Matchup, label: str) -> Entry | None:
        """Whoever had this label when the folder was last run, if it has any runs."""
        earlier = self.board[matchup.name].entries if matchup.name in self.board else []
        return next((e for e in earlier if e.label == label and self.finished(e.key)), None)

    def change(self, matchup: Matchup, entry: Entry) -> str | None:
        """Why the runs that this entry had no longer count."""
        if entry.key in self.plan.failures:
            return "it no longer loads"
        found = self.predecessor(entry.key, matchup.seeds_for(entry))
        if found is None and (old := self.on_board(matchup, entry.label)):
            found = next(iter(self.store.provenances(key=old.key).items()), None)
        if found is None or found[0] == entry.key:
            return None
        changes = [*differences(found[1], self.plan.provenances[entry.key][0])]
        return in_brief([*changes, *self.changed_data(found[0])])

    def keeping_stale(self, matchup: Matchup) -> Matchup:
        """With the older runs, marked, wherever only code, libraries or data have changed."""

        def kept_row(entry: Entry) -> Entry:
            found = self.predecessor(entry.key, matchup.seeds_for(entry))
            if found is None:
                return entry
            key, old = found
            stale = self.change(matchup, entry)
            kept = replace(entry, key=key, params=old.params, versions=old.versions)
            same = old.params == entry.params  # or the note would be of other parameters
            return replace(kept, stale=stale, note=entry.note if same else None)

        kept = replace(matchup, entries=list(map(kept_row, matchup.entries)))
        survey = self.predecessor(matchup.survey or "", [0])
        all_stale = all(each.stale for each in kept.entries)  # as when the environment changed
        return replace(kept, survey=survey[0]) if survey and all_stale else kept

    def left_alone(self, matchup: Matchup) -> Matchup:
        """A matchup that is not to be trained now keeps the rows that it had."""
        kept = self.keeping_stale(matchup)
        emptied = (e for e in kept.entries if not self.finished(e.key))
        if not any(self.on_board(matchup, each.label) for each in emptied):
            return kept
        now, before = {each.label: each for each in matchup.entries}, self.board[matchup.name]
        marked = [
            replace(each, stale=self.change(matchup, now[each.label]))
            for each in before.entries
            if each.label in now
        ]
        return replace(before, entries=marked)


def rekeyed(plan: Plan, keys: Mapping[str, str]) -> Plan:
    matchups = [
        replace(
            matchup,
            entries=[replace(e, key=keys.get(e.key, e.key)) for e in matchup.entries],
            survey=keys.get(matchup.survey or ""),
        )
        for matchup in plan.matchups
    ]
    tables: dict[str, Any] = {
        name: {keys[key]: value for key, value in getattr(plan, name).items()}
        for name in ("specs", "packed", "provenances")
    }
    return replace(plan, matchups=matchups, **tables)


def differences(old: Provenance, new: Provenance) -> Iterator[str]:
    """The most telling first. A change of settings brings other code and defaults along."""
    settings = [name for name in unequal(old.settings, new.settings) if name != "given"]
    if settings := settings + unequal(old.settings["given"], new.settings["given"]):
        yield from (f"'{name}' changed" for name in settings)
        return
    shared = unequal(old.code, new.code, in_both=True)
    yield from (f"{name} changed" for name in shared or unequal(old.code, new.code))
    for name in unequal(old.versions, new.versions, in_both=True):
        yield f"{name} went from {old.versions[name]} to {new.versions[name]}"


def unequal(old: Mapping[str, Any], new: Mapping[str, Any], *, in_both: bool = False) -> list[str]:
    names = old.keys() & new.keys() if in_both else old.keys() | new.keys()
    return sorted(name for name in names if old.get(name) != new.get(name))


def in_brief(changes: list[str]) -> str:
    more = f", and {len(changes) - NAMED} more" if len(changes) > NAMED else ""
    return ", ".join(changes[:NAMED]) + more or "its libraries or its defaults changed"
