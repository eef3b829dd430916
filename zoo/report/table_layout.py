"""Standings as words and cells, the same in every format."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from zoo.report.agent_notes import agent_notes
from zoo.report.formatting import (
    NOTHING,
    counted,
    duration,
    interval,
    listing,
    number,
    printable,
)
from zoo.report.overall import Ranking, RankingRow
from zoo.report.standings import Row, Standings
from zoo.stats.comparisons import fewest_seeds
from zoo.stats.intervals import unseen_share

TEXT_COLUMNS = ("agent", "verdict", "group")  # the others hold numbers, and align right
NORMALISED_DIGITS = 3
ENOUGH_SEEDS = 10  # for a bootstrap, or for equal scores to say much


class Cell(NamedTuple):
    text: str
    value: float | None = None  # to sort by, in a column of numbers


@dataclass(frozen=True)
class Layout:
    title: str
    subtitle: str
    headings: dict[str, str]  # by column
    rows: list[dict[str, Cell]]
    warnings: list[str]
    remarks: list[str]

    @property
    def notes(self) -> list[str]:
        return [printable(note) for note in (*self.warnings, *self.remarks)]


def lay_out(table: Standings) -> Layout:
    matchup, digits = table.matchup, table.digits
    headings = {"rank": "#", "agent": "agent", "mean": matchup.metric, "interval": "95% interval"}
    if matchup.baseline:
        headings["verdict"] = f"vs {printable(matchup.baseline)}"
    if any(row.verdict for row in table.rows):
        headings["difference"] = "difference"
    if any(row.group for row in table.rows):
        headings["group"] = "group"
    headings |= {name: name for name in ("median", "worst", "runs", "time")}
    if matchup.limit_imposed:
        headings["cut"] = "cut"
    facts = [matchup.env, f"{matchup.budget:,} {matchup.unit}"]
    if matchup.score != "return":
        facts.append(f"{matchup.score}, {'higher' if matchup.goal == 'max' else 'lower'} is better")
    kinds = {row.exact for row in table.rows if row.runs}
    if matchup.metric != "online" and len(kinds) == 1:
        facts.append("exact scores" if True in kinds else "sampled scores")
    if table.optimum is not None:
        facts.append(f"optimum {number(table.optimum, digits)}")
    return Layout(
        printable(matchup.name),
        printable(", ".join(facts)),
        headings,
        [cells(row, table, digits) for row in table.rows],
        warnings(table),
        remarks(table),
    )


def cells(row: Row, table: Standings, digits: int) -> dict[str, Cell]:
    runs = f"{row.runs} of {row.runs + row.failed + row.missing}" if row.missing else f"{row.runs}"
    difference = number(row.difference, digits, "+")
    if row.difference is not None and row.difference_high is not None:
        difference += f" ± {number(row.difference_high - row.difference, digits)}"
    verdict = "baseline" if row.agent == table.matchup.baseline else row.verdict or NOTHING
    return {
        "rank": Cell("ref", 0) if row.reference else Cell(str(row.rank or NOTHING), row.rank),
        "agent": Cell(printable(row.agent) + " (stale)" * bool(row.stale)),
        "mean": Cell(number(row.mean, digits), row.mean),
        "interval": Cell(interval(row.ci_low, row.ci_high, digits), row.ci_low),
        "verdict": Cell(verdict),
        "difference": Cell(difference, row.difference),
        "group": Cell(row.group or NOTHING),
        "median": Cell(number(row.median, digits), row.median),
        "worst": Cell(number(row.worst, digits), row.worst),
        "runs": Cell(f"{runs}, {row.failed} failed" if row.failed else runs, row.runs),
        "time": Cell(duration(row.train_seconds), row.train_seconds),
        "cut": Cell(NOTHING if row.cut is None else f"{row.cut:.0%}", row.cut),
    }


def warnings(table: Standings) -> list[str]:
    found = [f"{row.agent}: {error}" for row in table.rows for error in row.errors]
    found += environment_notes(table)
    stale: dict[str, list[str]] = defaultdict(list)
    for row in table.rows:
        if row.stale:
            stale[row.stale].append(row.agent)
    found += [f"Stale, so not compared: {listing(v)} ({k})." for k, v in stale.items()]
    if unfinished := [row.agent for row in table.rows if row.missing]:
        found.append(f"Not ranked or compared until every seed has run: {listing(unfinished)}.")
    if unmasked := [row.agent for row in table.rows if row.unmasked]:
        found.append(
            f"Not ranked or compared, as they cannot honour action masks: {', '.join(unmasked)}."
        )
    tested = [row for row in table.rows if row.verdict]
    fewer: dict[int, list[str]] = defaultdict(list)
    for row in tested:
        if row.pairs and row.pairs < row.runs:
            fewer[row.pairs].append(row.agent)
    for pairs, agents in fewer.items():
        who = "" if len(agents) == len(tested) else f": {listing(agents)}"
        found.append(
            f"Compared on only the {counted(pairs, 'seed')} shared with the baseline{who}."
        )
    needed = fewest_seeds(len(tested) or 1)
    if few := [row.agent for row in tested if (row.pairs or 0) < needed]:
        who = "any agents" if len(few) == len(tested) else f"{listing(few)} from the baseline"
        found.append(f"Too few seeds to separate {who}: that takes at least {needed}.")
    return found


def remarks(table: Standings) -> list[str]:
    matchup, found = table.matchup, []
    sampled = [row.agent for row in table.rows if row.runs and not row.exact]
    if matchup.metric != "online" and sampled and any(row.exact for row in table.rows):
        found.append(f"Scores are exact, except those sampled for {listing(sampled)}.")
    if matchup.limit_imposed:
        limit = f"{matchup.max_episode_steps:,}"
        found.append(
            f"cut: episodes that were truncated, at the latest by the default limit of {limit} "
            "steps (max_episode_steps)."
        )
    found += agent_notes({each.label: each.note for each in matchup.entries})
    found += deployment(table)
    found += tuning(table)
    ranked = [row for row in table.rows if row.rank]
    if any(
        a.mean == b.mean and a.rank != b.rank and a.failed == b.failed for a, b in pairwise(ranked)
    ):
        found.append("Equal means are ranked by auc, the mean along the learning curve.")
    open_ends = [
        (r.difference_low, r.difference_high) for r in ranked if r.verdict == "not separated"
    ]
    if any((low or 0) * (high or 0) > 0 for low, high in open_ends):
        found.append("A verdict allows for every comparison made, and a difference's ± does not.")
    if open_rows := [row for row in table.rows if row.seeds_to_settle]:
        needs = [f"{roughly(row.seeds_to_settle or 0)} for {row.agent}" for row in open_rows]
        found.append(
            f"Seeds that would settle a difference of the size seen: about {listing(needs)}."
        )
    base = next((row.letters for row in table.rows if row.agent == matchup.baseline), set())
    if any(row.verdict in ("better", "worse") and row.letters & base for row in table.rows):
        found.append("Groups allow for testing every pair, so they separate less than verdicts do.")
    learners = [row for row in table.rows if row.normalised is None or row.normalised > 0]
    flat = [row.runs for row in learners if row.rank and row.ci_low == row.ci_high == row.mean]
    if flat and (n := min(flat)) < ENOUGH_SEEDS:
        found.append(
            f"An interval of no width proves little: after {n} equal scores, up to "
            f"{unseen_share(n):.0%} of all seeds could still score otherwise."
        )
    return found


def environment_notes(table: Standings) -> list[str]:
    """One for each kind, in the words that most runs have for it."""
    found, rows = [], table.runs.items()
    if reasons := sum((runs.set_aside for _, runs in rows), Counter[str]()):
        who = [label for label, runs in rows if runs.set_aside]
        found.append(
            f"The real environment was stepped for {listing(who)}: {reasons.most_common(1)[0][0]}."
        )
    if passed := sum((runs.out_of_bounds for _, runs in rows), Counter[str]()):
        found.append(f"The environment left its observation space: {passed.most_common(1)[0][0]}.")
    return found


def deployment(table: Standings) -> list[str]:
    """How the stochastic policies were scored."""
    ways: dict[str, list[str]] = defaultdict(list)
    for label, runs in table.runs.items():
        chosen = runs.numbers["deterministic"]
        modes, draws = int((chosen == 1).sum()), int((chosen == 0).sum())
        if modes and draws:
            ways["by their mode"].append(f"{label} ({modes} of {modes + draws} runs)")
        elif modes or draws:
            ways["by their mode" if modes else "as distributions"].append(label)
    said = "; ".join(f"{way}: {listing(labels)}" for way, labels in ways.items())
    return [f"Stochastic policies were deployed {said}."] if ways else []


def tuning(table: Standings) -> list[str]:
    budgets: dict[str, list[str]] = defaultdict(list)
    for each in table.matchup.entries:
        if spent := each.tuned:
            trials, seeds = counted(spent["trials"], "trial"), counted(len(spent["seeds"]), "seed")
            budgets[f"Tuned with {trials} × {seeds}, none of them these"].append(each.label)
    untuned = [e.label for e in table.matchup.entries if not (e.tuned or e.reference)]
    if budgets and untuned:
        budgets["Not tuned"] = untuned
    return [f"{budget}: {listing(labels)}." for budget, labels in budgets.items()]


def roughly(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def lay_out_ranking(ranking: Ranking, first: bool) -> Layout:
    headings = {"rank": "#", "agent": "agent", "mean": "IQM", "interval": "95% interval"}
    headings |= {"improvement": f"P(beats {printable(ranking.rival)})"}
    headings |= {"average": "mean", "median": "median", "runs": "runs"}
    warned, remarked = [], []
    if any(place.failed for place in ranking.places):
        warned.append("A failed run counts as worse than any score, and leaves no mean.")
    if ranking.fewest_seeds < ENOUGH_SEEDS:
        remarked.append(f"With under {ENOUGH_SEEDS} seeds, these intervals are too narrow.")
    if ranking.entrants > len(ranking.places):
        remarked.append(
            f"These are the first {len(ranking.places)} of {ranking.entrants:,} agents."
        )
    return Layout(
        "Overall" if first else "Overall, with other agents",
        printable(f"{listing(ranking.matchups)}; 0 is blind play, 1 the optimum or reference"),
        headings,
        [place_cells(place, ranking.rival) for place in ranking.places],
        warned,
        remarked,
    )


def place_cells(place: RankingRow, rival: str) -> dict[str, Cell]:
    digits, chance = NORMALISED_DIGITS, number(place.improvement, 2)
    if place.improvement_high is not None:
        chance += f" {interval(place.improvement_low, place.improvement_high, 2)}"
    runs = f"{place.runs}, {place.failed} failed" if place.failed else str(place.runs)
    return {
        "rank": Cell(str(place.rank or NOTHING), place.rank),
        "agent": Cell(printable(place.agent)),
        "mean": Cell(number(place.iqm, digits), place.iqm),
        "interval": Cell(interval(place.ci_low, place.ci_high, digits), place.ci_low),
        "improvement": Cell(NOTHING if place.agent == rival else chance, place.improvement),
        "average": Cell(number(place.mean, digits), place.mean),
        "median": Cell(number(place.median, digits), place.median),
        "runs": Cell(runs, place.runs),
    }


def lay_out_rankings(rankings: list[Ranking]) -> list[Layout]:
    return [lay_out_ranking(ranking, ranking is rankings[0]) for ranking in rankings]
