"""Compares a plan with the store: which stored runs still count, and why others are stale."""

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

MAX_CHANGES_NAMED = 3  # in one message


class RunHistory:
    """Relates a plan's entries to the runs that are already stored.

    A key does not cover the data files that its runs read, which are known only afterwards. If such
    a file has changed, new runs are stored under a new edition of the key, such as `key~2`.
    `self.plan` is the given plan with each key replaced by the edition for the current data.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self.store = store
        self.finished = functools.cache(store.finished_seeds)
        self.digest = functools.cache(lambda name: current_digest(name, plan.local.folders[0]))
        self.board = {matchup.name: matchup for matchup in store.matchups()}
        self.plan = with_keys(plan, {key: self.edition(key) for key in plan.specs})

    def edition(self, key: str) -> str:
        """Return the edition of `key` whose data is unchanged, or else the first unused one."""
        known = self.store.inputs(key)
        current = (edition for edition, inputs in known.items() if not self.changed_files(inputs))
        editions = itertools.chain([key], (f"{key}~{number}" for number in itertools.count(2)))
        return next(current, None) or next(each for each in editions if each not in known)

    def changed_files(self, inputs: DataDigests) -> list[str]:
        names = (name.removeprefix(DECLARED) for name, old in inputs if self.digest(name) != old)
        return [f"{name} changed" for name in dict.fromkeys(names)]

    def changed_data(self, key: str) -> list[str]:
        return self.changed_files(self.store.inputs(key).get(key, []))

    def predecessor(self, key: str, wanted: list[int]) -> tuple[str, Provenance] | None:
        """Find the older key with the same settings that has finished most of the wanted seeds.

        The newest wins a tie. Return None if no older key has more of those seeds than `key` has.
        """
        seeds = set(wanted)
        if key not in self.plan.provenances or seeds <= self.finished(key):
            return None
        settings_hashes = {provenance.settings_hash for provenance in self.plan.provenances[key]}
        earlier = {
            old_key: provenance
            for each in settings_hashes
            for old_key, provenance in self.store.provenances(settings_hash=each).items()
        }
        best = max([key, *earlier], key=lambda each: len(seeds & self.finished(each)))
        return None if best == key else (best, earlier[best])

    def previous_entry(self, matchup: Matchup, label: str) -> Entry | None:
        """Return the entry that had this label on the stored board, if it has any runs."""
        earlier = self.board[matchup.name].entries if matchup.name in self.board else []
        return next(
            (each for each in earlier if each.label == label and self.finished(each.key)), None
        )

    def why_stale(self, matchup: Matchup, entry: Entry) -> str | None:
        """Say why an entry's earlier runs no longer count. Return None if nothing changed."""
        if entry.key in self.plan.failures:
            return "it no longer loads"
        found = self.predecessor(entry.key, matchup.seeds_for(entry))
        if found is None and (old := self.previous_entry(matchup, entry.label)):
            found = next(iter(self.store.provenances(key=old.key).items()), None)
        if found is None or found[0] == entry.key:
            return None
        changes = [*differences(found[1], self.plan.provenances[entry.key][0])]
        return summarise_changes([*changes, *self.changed_data(found[0])])

    def keeping_stale(self, matchup: Matchup) -> Matchup:
        """Return the matchup using older runs, marked stale, where the settings are unchanged."""

        def keep_if_stale(entry: Entry) -> Entry:
            found = self.predecessor(entry.key, matchup.seeds_for(entry))
            if found is None:
                return entry
            key, old = found
            stale = self.why_stale(matchup, entry)
            kept = replace(entry, key=key, params=old.params, versions=old.versions)
            same = old.params == entry.params  # the note describes the current parameters
            return replace(kept, stale=stale, note=entry.note if same else None)

        kept = replace(matchup, entries=list(map(keep_if_stale, matchup.entries)))
        survey = self.predecessor(matchup.survey or "", [0])
        all_stale = all(each.stale for each in kept.entries)  # as when the environment changed
        return replace(kept, survey=survey[0]) if survey and all_stale else kept

    def unselected(self, matchup: Matchup) -> Matchup:
        """Return a matchup that `--only` leaves out, with the rows that it had before."""
        kept = self.keeping_stale(matchup)
        emptied = (each for each in kept.entries if not self.finished(each.key))
        if not any(self.previous_entry(matchup, each.label) for each in emptied):
            return kept
        now, before = {each.label: each for each in matchup.entries}, self.board[matchup.name]
        marked = [
            replace(each, stale=self.why_stale(matchup, now[each.label]))
            for each in before.entries
            if each.label in now
        ]
        return replace(before, entries=marked)


def with_keys(plan: Plan, keys: Mapping[str, str]) -> Plan:
    matchups = [
        replace(
            matchup,
            entries=[replace(each, key=keys.get(each.key, each.key)) for each in matchup.entries],
            survey=keys.get(matchup.survey or ""),
        )
        for matchup in plan.matchups
    ]
    return replace(
        plan,
        matchups=matchups,
        specs={keys[key]: spec for key, spec in plan.specs.items()},
        packed={keys[key]: packed for key, packed in plan.packed.items()},
        provenances={keys[key]: found for key, found in plan.provenances.items()},
    )


def differences(old: Provenance, new: Provenance) -> Iterator[str]:
    """Describe what changed, the most informative first.

    If settings changed, only they are named, since they also change the code and defaults in use.
    """
    settings = [name for name in differing_names(old.settings, new.settings) if name != "given"]
    if settings := settings + differing_names(old.settings["given"], new.settings["given"]):
        yield from (f"'{name}' changed" for name in settings)
        return
    shared = differing_names(old.code, new.code, in_both=True)
    yield from (f"{name} changed" for name in shared or differing_names(old.code, new.code))
    for name in differing_names(old.versions, new.versions, in_both=True):
        yield f"{name} went from {old.versions[name]} to {new.versions[name]}"


def differing_names(
    old: Mapping[str, Any], new: Mapping[str, Any], *, in_both: bool = False
) -> list[str]:
    names = old.keys() & new.keys() if in_both else old.keys() | new.keys()
    return sorted(name for name in names if old.get(name) != new.get(name))


def summarise_changes(changes: list[str]) -> str:
    if len(changes) > MAX_CHANGES_NAMED:
        changes = [*changes[:MAX_CHANGES_NAMED], f"and {len(changes) - MAX_CHANGES_NAMED} more"]
    return ", ".join(changes) or "its libraries or its defaults changed"
