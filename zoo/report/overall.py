"""Rankings across matchups. Each is among agents that played all of its matchups."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from zoo.report.standings import Standings, finite
from zoo.stats.aggregates import Bootstrap, Duel, Sample
from zoo.stats.intervals import Doubles, Estimate

MOST_RANKINGS = 3
MOST_AGENTS = 50  # in one ranking: the best by IQM
THRESHOLDS = 101
# Bootstrap samples: as many as this many resampled runs allow, between the two bounds.
RESAMPLED, FEWEST_REPEATS, MOST_REPEATS = 30_000_000, 1_000, 5_000
FARTHEST = 1e100  # from 0, for a normalised score, so that sums stay finite

Played = Mapping[str, frozenset[str]]  # by agent, the matchups in which it has a full set of runs


@dataclass(frozen=True)
class RankingRow:
    """An aggregate is None where it would have to average a failed run."""

    agent: str
    rank: int | None
    iqm: float | None
    ci_low: float | None
    ci_high: float | None
    median: float | None
    mean: float | None
    optimality_gap: float | None
    runs: int
    failed: int
    improvement: float  # the chance that one of its runs beats one of the rival's
    improvement_low: float | None
    improvement_high: float | None

    @property
    def caveat(self) -> str:
        return f" ({self.failed} failed)" if self.failed else ""


@dataclass(frozen=True)
class Ranking:
    matchups: list[str]
    rival: str  # the baseline if it is here, or else the leader
    places: list[RankingRow]
    entrants: int  # more than the places, if some were left off
    fewest_seeds: int
    thresholds: Doubles
    profiles: list[Estimate]  # by place
    improvements: Doubles  # the chance that the row's agent beats the column's
    levels: dict[str, float]  # what 0 and 1 stand for


@dataclass(frozen=True)
class Overall:
    rankings: list[Ranking]
    notes: list[str]  # on the matchups that are in none


def overall(tables: Sequence[Standings]) -> Overall:
    found = rankings(tables)
    counted = {name for each in found for name in each.matchups}
    entries = Counter(row.agent for table in tables for row in table.rows if row.contends)
    left_out: dict[str, list[str]] = defaultdict(list)
    for table in tables:
        # Only where agents meet again could anyone expect a ranking across matchups.
        again = sum(row.contends and entries[row.agent] > 1 for row in table.rows)
        expected = again > 1 and table.scale.lack and table.matchup.survey
        if table.matchup.name not in counted and (found or expected):
            reason = table.scale.lack or "it shares too few agents with the others"
            left_out[reason].append(table.matchup.name)
    notes = [
        f"Not in a ranking across matchups: {', '.join(v)} ({k})." for k, v in left_out.items()
    ]
    return Overall(found, notes)


def rankings(tables: Sequence[Standings]) -> list[Ranking]:
    usable = {table.matchup.name: table for table in tables if not table.scale.lack}
    played: dict[str, frozenset[str]] = {}
    for name, table in usable.items():
        for row in table.rows:
            if row.contends and not row.stale:
                played[row.agent] = played.get(row.agent, frozenset()) | {name}
    return [
        ranking([table for name, table in usable.items() if name in shared], agents)
        for shared, agents in shared_matchups(played)
    ]


def shared_matchups(played: Played) -> list[tuple[frozenset[str], list[str]]]:
    """Large blocks of agents × matchups without a gap, each with an agent that was in none yet."""
    kinds = Counter(played.values())
    waiting = sorted(kinds, key=len, reverse=True)
    found: list[frozenset[str]] = []

    def players(shared: frozenset[str]) -> int:
        return sum(count for kind, count in kinds.items() if shared <= kind)

    while waiting and len(found) < MOST_RANKINGS:
        # Give up as few matchups as possible at each step, to let more agents in.
        chain = [waiting.pop(0)]
        while fewer := [chain[-1] & kind for kind in kinds if not chain[-1] <= kind]:
            most = max(map(len, fewer))
            chain.append(max((each for each in fewer if len(each) == most), key=players))
        if blocks := [shared for shared in chain if len(shared) > 1 and players(shared) > 1]:
            found.append(max(blocks, key=lambda shared: len(shared) * players(shared)))
            waiting = [kind for kind in waiting if not found[-1] <= kind]
    return [(shared, [agent for agent in played if shared <= played[agent]]) for shared in found]


def stratum(table: Standings, agent: str) -> Doubles:
    """A run without a score is worse than any with one, so that failing can never help."""
    runs = table.runs[agent]
    scores = table.scale.normalise(runs.numbers[table.matchup.metric]).clip(-FARTHEST, FARTHEST)
    return np.append(np.nan_to_num(scores, nan=-np.inf), [-np.inf] * len(runs.failures))


def ranking(tables: Sequence[Standings], entrants: Sequence[str]) -> Ranking:
    samples = {agent: Sample([stratum(table, agent) for table in tables]) for agent in entrants}
    iqms = {agent: float(each.iqm(each.below(each.weights))) for agent, each in samples.items()}
    merit = {agent: round(iqm, 10) for agent, iqm in iqms.items()}
    agents = sorted(entrants, key=lambda agent: (-merit[agent], samples[agent].optimality_gap()))
    agents = agents[:MOST_AGENTS]
    baselines = Counter(table.matchup.baseline for table in tables).most_common()
    rival = next((label for label, _ in baselines if label and label in agents), agents[0])

    ranked = [samples[agent] for agent in agents]
    everything = np.concatenate([each.scores for each in ranked])
    thresholds = span(everything)
    repeats = int(np.clip(RESAMPLED // len(everything), FEWEST_REPEATS, MOST_REPEATS))
    bounds = Bootstrap(ranked, samples[rival], thresholds, repeats)
    fewest = min(min(each.sizes) for each in ranked)
    if fewest < 2:  # resampling one run finds no spread, whatever there is
        bounds.iqm[:] = bounds.chance[:] = bounds.profile[:] = np.nan
    chances = improvements(ranked)
    order = [merit[agent] for agent in agents]
    places = [
        place(
            agent,
            order.index(merit[agent]) + 1,
            samples[agent],
            (iqms[agent], *bounds.iqm[i]),
            (chances[i, agents.index(rival)], *bounds.chance[i]),
        )
        for i, agent in enumerate(agents)
    ]
    profiles = [
        Estimate(each.profile(each.below(each.weights), thresholds), *band)
        for each, band in zip(ranked, bounds.profile, strict=True)
    ]
    names = [table.matchup.name for table in tables]
    stated = any(table.scale.ceiling != table.optimum for table in tables)
    levels = {"blind play": 0.0, "reference" if stated else "optimum": 1.0}
    return Ranking(
        names, rival, places, len(entrants), fewest, thresholds, profiles, chances, levels
    )


def span(scores: Doubles) -> Doubles:
    """The profile's thresholds: 0 to 1, and further where more than a few runs lie beyond."""
    known = np.append(scores[np.isfinite(scores)], 0.0)
    low, high = np.quantile(known, [0.05, 0.95])
    return np.linspace(np.clip(low, -1, 0), max(high, 1), THRESHOLDS)


def improvements(samples: Sequence[Sample]) -> Doubles:
    chances = np.full((len(samples), len(samples)), 0.5)
    for i, j in combinations(range(len(samples)), 2):
        chance = Duel(samples[i], samples[j]).observed()
        chances[i, j], chances[j, i] = chance, 1 - chance
    return chances


def place(
    agent: str, rank: int, sample: Sample, iqm: Sequence[float], chance: Sequence[float]
) -> RankingRow:
    failed, means = sample.failed, sample.means()
    return RankingRow(
        agent=agent,
        rank=None if finite(iqm[0]) is None else rank,
        iqm=finite(iqm[0]),
        ci_low=finite(iqm[1]),
        ci_high=finite(iqm[2]),
        median=finite(np.median(means)),
        mean=finite(means.mean()),
        optimality_gap=finite(sample.optimality_gap()),
        runs=len(sample.scores) - failed,
        failed=failed,
        improvement=float(chance[0]),
        improvement_low=finite(chance[1]),
        improvement_high=finite(chance[2]),
    )
