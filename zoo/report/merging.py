"""Reads several results folders as if they were one."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Result
from zoo.report.run_summaries import ResultSource
from zoo.store.database import Store

# Matchups are joined only if these agree. Some do not affect a run, but do affect its meaning.
SETTINGS = ("env", "budget", "unit", "max_episode_steps", "metric", "score", "goal")


class MergedStores:
    """Joins the matchups that are the same. Others stay apart, and `notes` says how they differ.

    A key and a seed identify a run in whichever folder it is stored, so no run counts twice.
    """

    def __init__(self, sources: Mapping[Path, Store]) -> None:
        self.sources = sources
        self.notes: list[str] = []
        self.joined: dict[str, Matchup] = {}
        self.seeds: dict[str, dict[str, list[int]]] = defaultdict(dict)  # by matchup and label
        self.editions: dict[str, list[dict[str, str]]] = defaultdict(list)  # data digests, by key
        self.stored_as: dict[tuple[Path, str], str] = {}  # each folder's name for an edition
        for folder, source in sources.items():
            matchups = [self.with_merged_editions(folder, matchup) for matchup in source.matchups()]
            taken = {matchup.name for matchup in matchups}
            self.renamed = self.renamings(matchups, str(folder))
            for matchup in matchups:
                self.add_matchup(matchup, str(folder), taken)

    def matchups(self) -> list[Matchup]:
        return list(self.joined.values())

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]:
        """Return the runs from any folder, preferring a success. Log paths include their folder."""
        seeds = list(seeds)
        found: dict[int, Result] = {}
        for folder, source in self.sources.items():
            wanted = [seed for seed in seeds if seed not in found or found[seed].status != "ok"]
            own = self.stored_as.get((folder, key), "")
            for seed, result in source.results(own, wanted).items():
                found[seed] = (
                    replace(result, log=str(folder / result.log)) if result.log else result
                )
        return {seed: found[seed] for seed in seeds if seed in found}

    def renamings(self, matchups: Sequence[Matchup], folder: str) -> dict[str, str]:
        """Choose new labels for a folder's entries where they clash with those already merged.

        A label is renamed alike in all of the folder's matchups, because rankings go by label.
        """
        names: dict[str, str] = {}
        for matchup in matchups:
            if known := self.match(matchup, {each.name for each in matchups}):
                labels = {each.key: each.label for each in known.entries}
                pairs = {(each.key, each.label) for each in known.entries}
                for each in matchup.entries:
                    if (each.key, each.label) in pairs:
                        continue
                    if each.key in labels:
                        names.setdefault(each.label, labels[each.key])
                    elif each.label in labels.values():
                        names[each.label] = f"{each.label} ({folder})"
        return names

    def with_merged_editions(self, folder: Path, matchup: Matchup) -> Matchup:
        entries = [replace(entry, key=self.edition(folder, entry.key)) for entry in matchup.entries]
        survey = matchup.survey and self.edition(folder, matchup.survey)
        number = (survey or "").partition("~")[2]
        identity = matchup.identity | ({"the edition of its data": int(number)} if number else {})
        return replace(matchup, entries=entries, survey=survey, identity=identity)

    def edition(self, folder: Path, stored: str) -> str:
        """Return the merged name of a stored key's edition.

        Each folder numbers a key's editions independently, so they are matched by the data they
        read.
        """
        key, read = stored.partition("~")[0], self.sources[folder].inputs(stored).get(stored, [])
        known = self.editions[key]
        fits = (all(data.get(name, digest) == digest for name, digest in read) for data in known)
        if (index := next((i for i, fit in enumerate(fits) if fit), len(known))) == len(known):
            known.append({})
        known[index].update(read)
        edition = f"{key}~{index + 1}" if index else key
        self.stored_as[folder, edition] = stored
        return edition

    def match(self, matchup: Matchup, taken: set[str]) -> Matchup | None:
        """Find the merged matchup that this one joins: by the same name, or else by its settings.

        It cannot join under another name in `taken`, which the folder's other matchups have
        claimed.
        """
        settings = matchup_settings(matchup)
        same = [each for each in self.joined.values() if matchup_settings(each) == settings]
        renamed = [each for each in same if matchup.identity and each.name not in taken]
        return next((each for each in same if each.name == matchup.name), next(iter(renamed), None))

    def add_matchup(self, matchup: Matchup, folder: str, taken: set[str]) -> None:
        match = self.match(matchup, taken)
        if match and match.name != matchup.name:
            self.notes.append(f"'{matchup.name}' in {folder} is '{match.name}', and joins it.")
        if match is None:
            name = unused_name(matchup.name, folder, self.joined)
            if name != matchup.name:
                first = self.joined[matchup.name]
                differ = differences(first.identity, matchup.identity)  # in the file's own words
                differ = differ or differences(matchup_settings(first), matchup_settings(matchup))
                self.notes.append(f"'{matchup.name}' in {folder} is kept apart: {differ}.")
            match = replace(matchup, name=name, seeds=[], entries=[], baseline=None)
        taken.add(match.name)
        self.joined[match.name] = self.join(match, matchup, folder)

    def join(self, first: Matchup, other: Matchup, folder: str) -> Matchup:
        entries = {each.label: each for each in first.entries}
        seeds, baseline = self.seeds[first.name], first.baseline
        for each in other.entries:
            label = self.label_for(each, first, folder, entries)
            known = entries.setdefault(label, replace(each, label=label))
            entries[label] = replace(known, stale=known.stale or each.stale)
            seeds[label] = union(seeds.get(label, []), other.seeds_for(each))
            if each.label == other.baseline:
                baseline = baseline or label
        for name in ("baseline", "reference"):
            kept, dropped = getattr(first, name), getattr(other, name)
            if None not in (kept, dropped) and kept != dropped:
                self.notes.append(
                    f"'{first.name}' keeps the {name} {kept}; {folder} has {dropped}."
                )
        return replace(
            first,
            seeds=union(first.seeds, other.seeds),
            entries=list(entries.values()),
            baseline=baseline,
            reference=other.reference if first.reference is None else first.reference,
            survey=next(filter(self.is_measured, (first.survey, other.survey)), first.survey),
        )

    def is_measured(self, survey: str | None) -> bool:
        return survey is not None and any(r.survey for r in self.results(survey, [0]).values())

    def label_for(
        self, each: Entry, first: Matchup, folder: str, known: Mapping[str, Entry]
    ) -> str:
        """Return an entry's label in the merged matchup, and add a note if the label changes."""
        same_key = [other.label for other in first.entries if other.key == each.key]
        if each.label in same_key:
            return each.label
        where = f"In '{first.name}', '{each.label}' from {folder}"
        if same_key:
            self.notes.append(f"{where} is '{same_key[0]}', and joins it.")
            return same_key[0]
        label = unused_name(self.renamed.get(each.label, each.label), folder, known)
        if each.label in known:
            differ = differences(entry_settings(known[each.label]), entry_settings(each))
            self.notes.append(
                f"{where} is kept apart: {differ or 'its code, data or wrappers differ'}."
            )
        return label


def seeds_of(source: ResultSource, matchup: Matchup, entry: Entry) -> list[int]:
    """Return an entry's seeds. After a merge, they are the seeds its own folders asked for."""
    if isinstance(source, MergedStores):
        return source.seeds[matchup.name][entry.label]
    return matchup.seeds_for(entry)


def matchup_settings(matchup: Matchup) -> dict[str, Any]:
    return {**{name: getattr(matchup, name) for name in SETTINGS}, **matchup.identity}


def entry_settings(entry: Entry) -> dict[str, Any]:
    return {"use": entry.agent, **entry.params, **entry.versions}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    def shown(side: Mapping[str, Any], name: str) -> str:
        text = json.dumps(side[name], ensure_ascii=False) if name in side else "unset"
        return text if len(text) <= 100 else f"{text[:99]}…"

    names = [name for name in {**first, **second} if first.get(name) != second.get(name)]
    return "; ".join(f"{name} is {shown(second, name)}, not {shown(first, name)}" for name in names)


def unused_name(name: str, folder: str, used: Container[str]) -> str:
    while name in used:
        name = f"{name} ({folder})"
    return name


def union(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return list(dict.fromkeys([*first, *second]))
