"""Lays out standings and rankings as headings, cells and notes, which every format shares."""

from dataclasses import dataclass
from typing import NamedTuple

from zoo.report.formatting import (
    NOTHING,
    duration,
    interval,
    listing,
    number,
    printable,
)
from zoo.report.overall import Ranking, RankingRow
from zoo.report.standings import Row, Standings
from zoo.report.table_notes import ENOUGH_SEEDS, remarks_for, warnings_for

TEXT_COLUMNS = ("agent", "verdict", "group")  # the others hold numbers, and align right
NORMALISED_DIGITS = 3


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
        warnings_for(table),
        remarks_for(table),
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


def lay_out_ranking(ranking: Ranking, first: bool) -> Layout:
    headings = {"rank": "#", "agent": "agent", "mean": "IQM", "interval": "95% interval"}
    headings |= {"improvement": f"P(beats {printable(ranking.rival)})"}
    headings |= {"average": "mean", "median": "median", "runs": "runs"}
    warned, remarked = [], []
    if any(row.failed for row in ranking.rows):
        warned.append("A failed run counts as worse than any score, and leaves no mean.")
    if ranking.fewest_seeds < ENOUGH_SEEDS:
        remarked.append(f"With under {ENOUGH_SEEDS} seeds, these intervals are too narrow.")
    if ranking.n_agents > len(ranking.rows):
        remarked.append(f"These are the first {len(ranking.rows)} of {ranking.n_agents:,} agents.")
    return Layout(
        "Overall" if first else "Overall, with other agents",
        printable(f"{listing(ranking.matchups)}; 0 is blind play, 1 the optimum or reference"),
        headings,
        [ranking_cells(row, ranking.rival) for row in ranking.rows],
        warned,
        remarked,
    )


def ranking_cells(row: RankingRow, rival: str) -> dict[str, Cell]:
    digits, probability = NORMALISED_DIGITS, number(row.improvement, 2)
    if row.improvement_high is not None:
        probability += f" {interval(row.improvement_low, row.improvement_high, 2)}"
    runs = f"{row.runs}, {row.failed} failed" if row.failed else str(row.runs)
    return {
        "rank": Cell(str(row.rank or NOTHING), row.rank),
        "agent": Cell(printable(row.agent)),
        "mean": Cell(number(row.iqm, digits), row.iqm),
        "interval": Cell(interval(row.ci_low, row.ci_high, digits), row.ci_low),
        "improvement": Cell(NOTHING if row.agent == rival else probability, row.improvement),
        "average": Cell(number(row.mean, digits), row.mean),
        "median": Cell(number(row.median, digits), row.median),
        "runs": Cell(runs, row.runs),
    }


def lay_out_rankings(rankings: list[Ranking]) -> list[Layout]:
    return [lay_out_ranking(ranking, ranking is rankings[0]) for ranking in rankings]
