"""Rankings across matchups. Each ranks only agents that played all of its matchups."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from zoo.report.standings import Standings, finite
from zoo.stats.aggregates import Bootstrap, Improvement, Sample, repeats_for
from zoo.stats.intervals import Doubles, Estimate

MAX_RANKINGS = 3
MAX_AGENTS = 50  # in one ranking: the best by IQM
THRESHOLDS = 101
MAX_MAGNITUDE = 1e100  # normalised scores are clipped to this, so that sums stay finite

Played = Mapping[str, frozenset[str]]  # by agent, the matchups in which it has a full set of runs


@dataclass(frozen=True)
class RankingRow:
    """One agent's aggregate scores. An aggregate is None if it would include a failed run."""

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
    improvement: float  # the probability that one of its runs beats one of the rival's
    improvement_low: float | None
    improvement_high: float | None

    @property
    def caveat(self) -> str:
        return f" ({self.failed} failed)" if self.failed else ""


@dataclass(frozen=True)
class Ranking:
    matchups: list[str]
    rival: str  # the baseline if it is here, or else the leader
    rows: list[RankingRow]
    n_agents: int  # more than there are rows, if the ranking was cut to MAX_AGENTS
    fewest_seeds: int
    thresholds: Doubles
    profiles: list[Estimate]  # by row
    improvements: Doubles  # the probability that the row's agent beats the column's
    levels: dict[str, float]  # what 0 and 1 stand for


@dataclass(frozen=True)
class Overall:
    rankings: list[Ranking]
    notes: list[str]  # why some matchups are in no ranking


def overall(tables: Sequence[Standings]) -> Overall:
    found = rankings(tables)
    counted = {name for each in found for name in each.matchups}
    appearances = Counter(row.agent for table in tables for row in table.rows if row.is_rankable)
    left_out: dict[str, list[str]] = defaultdict(list)
    for table in tables:
        # A reader expects a ranking only if at least two of these agents play elsewhere too.
        again = sum(row.is_rankable and appearances[row.agent] > 1 for row in table.rows)
        expected = again > 1 and table.scale.why_unusable and table.matchup.survey
        if table.matchup.name not in counted and (found or expected):
            reason = table.scale.why_unusable or "it shares too few agents with the others"
            left_out[reason].append(table.matchup.name)
    notes = [
        f"Not in a ranking across matchups: {', '.join(v)} ({k})." for k, v in left_out.items()
    ]
    return Overall(found, notes)


def rankings(tables: Sequence[Standings]) -> list[Ranking]:
    usable = {table.matchup.name: table for table in tables if not table.scale.why_unusable}
    played: dict[str, frozenset[str]] = {}
    for name, table in usable.items():
        for row in table.rows:
            if row.is_rankable and not row.stale:
                played[row.agent] = played.get(row.agent, frozenset()) | {name}
    return [
        ranking([table for name, table in usable.items() if name in shared], agents)
        for shared, agents in shared_matchups(played)
    ]


def shared_matchups(played: Played) -> list[tuple[frozenset[str], list[str]]]:
    """Choose large sets of matchups to rank, each with the agents that played all of them.

    Each set includes an agent that no earlier set has.
    """
    matchup_sets = Counter(played.values())
    waiting = sorted(matchup_sets, key=len, reverse=True)
    found: list[frozenset[str]] = []

    def n_agents(shared: frozenset[str]) -> int:
        return sum(count for each, count in matchup_sets.items() if shared <= each)

    while waiting and len(found) < MAX_RANKINGS:
        # Give up as few matchups as possible at each step, to let more agents in.
        chain = [waiting.pop(0)]
        while fewer := [chain[-1] & each for each in matchup_sets if not chain[-1] <= each]:
            most = max(map(len, fewer))
            chain.append(max((each for each in fewer if len(each) == most), key=n_agents))
        if blocks := [shared for shared in chain if len(shared) > 1 and n_agents(shared) > 1]:
            found.append(max(blocks, key=lambda shared: len(shared) * n_agents(shared)))
            waiting = [each for each in waiting if not found[-1] <= each]
    return [(shared, [agent for agent in played if shared <= played[agent]]) for shared in found]


def stratum(table: Standings, agent: str) -> Doubles:
    """Return an agent's normalised scores. A failed run scores −∞, so failing can never help."""
    runs = table.runs[agent]
    scores = table.scale.normalise(runs.numbers[table.matchup.metric])
    scores = scores.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    return np.append(np.nan_to_num(scores, nan=-np.inf), [-np.inf] * len(runs.failures))


def ranking(tables: Sequence[Standings], candidates: Sequence[str]) -> Ranking:
    samples = {agent: Sample([stratum(table, agent) for table in tables]) for agent in candidates}
    iqms = {
        agent: float(each.iqm(each.cumulative_weights(each.weights)))
        for agent, each in samples.items()
    }
    rounded_iqm = {agent: round(iqm, 10) for agent, iqm in iqms.items()}
    agents = sorted(
        candidates, key=lambda agent: (-rounded_iqm[agent], samples[agent].optimality_gap())
    )
    agents = agents[:MAX_AGENTS]
    baselines = Counter(table.matchup.baseline for table in tables).most_common()
    rival = next((label for label, _ in baselines if label and label in agents), agents[0])

    ranked = [samples[agent] for agent in agents]
    everything = np.concatenate([each.scores for each in ranked])
    thresholds = profile_thresholds(everything)
    bounds = Bootstrap(ranked, samples[rival], thresholds, repeats_for(len(everything)))
    fewest = min(min(each.sizes) for each in ranked)
    if fewest < 2:  # resampling a single run would give an interval of zero width
        bounds.iqm[:] = bounds.improvement[:] = bounds.profile[:] = np.nan
    probabilities = improvements(ranked)
    order = [rounded_iqm[agent] for agent in agents]
    rows = [
        ranking_row(
            agent,
            order.index(rounded_iqm[agent]) + 1,
            samples[agent],
            (iqms[agent], *bounds.iqm[i]),
            (probabilities[i, agents.index(rival)], *bounds.improvement[i]),
        )
        for i, agent in enumerate(agents)
    ]
    profiles = [
        Estimate(each.profile(each.cumulative_weights(each.weights), thresholds), *band)
        for each, band in zip(ranked, bounds.profile, strict=True)
    ]
    names = [table.matchup.name for table in tables]
    stated = any(table.scale.ceiling != table.optimum for table in tables)
    levels = {"blind play": 0.0, "reference" if stated else "optimum": 1.0}
    return Ranking(
        names, rival, rows, len(candidates), fewest, thresholds, profiles, probabilities, levels
    )


def profile_thresholds(scores: Doubles) -> Doubles:
    """Return thresholds from 0 to 1, or a wider range if more than a few runs lie outside."""
    known = np.append(scores[np.isfinite(scores)], 0.0)
    low, high = np.quantile(known, [0.05, 0.95])
    return np.linspace(np.clip(low, -1, 0), max(high, 1), THRESHOLDS)


def improvements(samples: Sequence[Sample]) -> Doubles:
    probabilities = np.full((len(samples), len(samples)), 0.5)
    for i, j in combinations(range(len(samples)), 2):
        improvement = Improvement(samples[i], samples[j]).observed()
        probabilities[i, j], probabilities[j, i] = improvement, 1 - improvement
    return probabilities


def ranking_row(
    agent: str, rank: int, sample: Sample, iqm: Sequence[float], improvement: Sequence[float]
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
        improvement=float(improvement[0]),
        improvement_low=finite(improvement[1]),
        improvement_high=finite(improvement[2]),
    )
