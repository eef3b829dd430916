"""Several results folders, read as one."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.records.matchup import Contest, Contestant
from zoo.records.result import Result
from zoo.report.run_summaries import Source
from zoo.store.database import Store

# These decide what a board's numbers mean, even where they are no part of a run.
SETTINGS = ("env", "budget", "unit", "max_episode_steps", "metric", "score", "goal")


class Merged:
    """Matchups that are the same are joined. Others stay apart, and `notes` says how they differ.

    A key and a seed name one run wherever it is stored, so no run can count twice.
    """

    def __init__(self, sources: Mapping[Path, Store]) -> None:
        self.sources = sources
        self.notes: list[str] = []
        self.joined: dict[str, Contest] = {}
        self.seeds: dict[str, dict[str, list[int]]] = defaultdict(dict)  # by matchup and label
        self.editions: dict[str, list[dict[str, str]]] = defaultdict(list)  # the data, by key
        self.stored_as: dict[tuple[Path, str], str] = {}  # each folder's name for an edition
        for folder, source in sources.items():
            contests = [self.renumbered(folder, contest) for contest in source.contests()]
            taken = {contest.name for contest in contests}
            self.renamed = self.renamings(contests, str(folder))
            for contest in contests:
                self.take(contest, str(folder), taken)

    def contests(self) -> list[Contest]:
        return list(self.joined.values())

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]:
        """A success anywhere counts. A failure's log is named with its folder."""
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

    def renamings(self, contests: Sequence[Contest], folder: str) -> dict[str, str]:
        """A label stays one agent in all of a folder's matchups, as rankings go by label."""
        names: dict[str, str] = {}
        for contest in contests:
            if known := self.match(contest, {each.name for each in contests}):
                labels = {each.key: each.label for each in known.contestants}
                pairs = {(each.key, each.label) for each in known.contestants}
                for each in (e for e in contest.contestants if (e.key, e.label) not in pairs):
                    if each.key in labels:
                        names.setdefault(each.label, labels[each.key])
                    elif each.label in labels.values():
                        names[each.label] = f"{each.label} ({folder})"
        return names

    def renumbered(self, folder: Path, contest: Contest) -> Contest:
        contestants = [replace(e, key=self.edition(folder, e.key)) for e in contest.contestants]
        survey = contest.survey and self.edition(folder, contest.survey)
        number = (survey or "").partition("~")[2]
        identity = contest.identity | ({"the edition of its data": int(number)} if number else {})
        return replace(contest, contestants=contestants, survey=survey, identity=identity)

    def edition(self, folder: Path, stored: str) -> str:
        """Each folder numbers a key's editions by itself. Here they go by the data read."""
        key, read = stored.partition("~")[0], self.sources[folder].inputs(stored).get(stored, [])
        known = self.editions[key]
        fits = (all(data.get(name, digest) == digest for name, digest in read) for data in known)
        if (index := next((i for i, fit in enumerate(fits) if fit), len(known))) == len(known):
            known.append({})
        known[index].update(read)
        edition = f"{key}~{index + 1}" if index else key
        self.stored_as[folder, edition] = stored
        return edition

    def match(self, contest: Contest, taken: set[str]) -> Contest | None:
        """`taken` holds the names that belong to the folder's own matchups."""
        same = [each for each in self.joined.values() if facts(each) == facts(contest)]
        renamed = [each for each in same if contest.identity and each.name not in taken]
        return next((each for each in same if each.name == contest.name), next(iter(renamed), None))

    def take(self, contest: Contest, folder: str, taken: set[str]) -> None:
        match = self.match(contest, taken)
        if match and match.name != contest.name:
            self.notes.append(f"'{contest.name}' in {folder} is '{match.name}', and joins it.")
        if match is None:
            name = unused(contest.name, folder, self.joined)
            if name != contest.name:
                first = self.joined[contest.name]
                differ = differences(first.identity, contest.identity)  # in the file's own words
                differ = differ or differences(facts(first), facts(contest))
                self.notes.append(f"'{contest.name}' in {folder} is kept apart: {differ}.")
            match = replace(contest, name=name, seeds=[], contestants=[], baseline=None)
        taken.add(match.name)
        self.joined[match.name] = self.join(match, contest, folder)

    def join(self, first: Contest, other: Contest, folder: str) -> Contest:
        contestants = {each.label: each for each in first.contestants}
        seeds, baseline = self.seeds[first.name], first.baseline
        for each in other.contestants:
            label = self.label_for(each, first, folder, contestants)
            known = contestants.setdefault(label, replace(each, label=label))
            contestants[label] = replace(known, stale=known.stale or each.stale)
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
            contestants=list(contestants.values()),
            baseline=baseline,
            reference=other.reference if first.reference is None else first.reference,
            survey=next(filter(self.is_measured, (first.survey, other.survey)), first.survey),
        )

    def is_measured(self, survey: str | None) -> bool:
        return survey is not None and any(r.survey for r in self.results(survey, [0]).values())

    def label_for(
        self, each: Contestant, first: Contest, folder: str, known: Mapping[str, Contestant]
    ) -> str:
        twins = [other.label for other in first.contestants if other.key == each.key]
        if each.label in twins:
            return each.label
        where = f"In '{first.name}', '{each.label}' from {folder}"
        if twins:
            self.notes.append(f"{where} is '{twins[0]}', and joins it.")
            return twins[0]
        label = unused(self.renamed.get(each.label, each.label), folder, known)
        if each.label in known:
            differ = differences(traits(known[each.label]), traits(each))
            self.notes.append(
                f"{where} is kept apart: {differ or 'its code, data or wrappers differ'}."
            )
        return label


def seeds_of(source: Source, contest: Contest, contestant: Contestant) -> list[int]:
    """In merged folders, an agent has the seeds that its own folders asked for."""
    if isinstance(source, Merged):
        return source.seeds[contest.name][contestant.label]
    return contest.seeds_for(contestant)


def facts(contest: Contest) -> dict[str, Any]:
    return {**{name: getattr(contest, name) for name in SETTINGS}, **contest.identity}


def traits(contestant: Contestant) -> dict[str, Any]:
    return {"use": contestant.agent, **contestant.params, **contestant.versions}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    def shown(side: Mapping[str, Any], name: str) -> str:
        text = json.dumps(side[name], ensure_ascii=False) if name in side else "unset"
        return text if len(text) <= 100 else f"{text[:99]}…"

    names = [name for name in {**first, **second} if first.get(name) != second.get(name)]
    return "; ".join(f"{name} is {shown(second, name)}, not {shown(first, name)}" for name in names)


def unused(name: str, folder: str, used: Container[str]) -> str:
    while name in used:
        name = f"{name} ({folder})"
    return name


def union(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return list(dict.fromkeys([*first, *second]))
