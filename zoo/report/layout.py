"""A matchup's standings as words and cells, for the terminal and for Markdown alike."""

import math
from dataclasses import dataclass
from statistics import median

from zoo import stats
from zoo.report.board import Row, Standings

NOTHING = "–"
TEXT_COLUMNS = ("agent", "verdict")  # the others hold numbers, and align right


@dataclass(frozen=True)
class Layout:
    title: str
    subtitle: str
    headings: dict[str, str]  # by column
    rows: list[dict[str, str]]
    notes: list[str]


def lay_out(table: Standings) -> Layout:
    contest, digits = table.contest, decimals(table)
    headings = {
        "rank": "#",
        "agent": "agent",
        "mean": contest.metric,
        "interval": "95% interval",
        "runs": "runs",
        "time": "time",
    }
    if contest.limit_imposed:
        headings["cut"] = "cut"
    if contest.baseline:
        headings["verdict"] = f"vs {contest.baseline}"
    facts = [contest.env, f"{contest.budget:,} {contest.unit}"]
    if contest.score != "return":
        facts.append(f"{contest.score}, {'higher' if contest.goal == 'max' else 'lower'} is better")
    kinds = {row.exact for row in table.rows if row.runs}
    if contest.metric != "online" and len(kinds) == 1:
        facts.append("exact scores" if True in kinds else "sampled scores")
    if table.optimum is not None:
        facts.append(f"optimum {number(table.optimum, digits)}")
    rows = [cells(row, table, digits) for row in table.rows]
    return Layout(contest.name, ", ".join(facts), headings, rows, notes(table))


def decimals(table: Standings) -> int:
    """Enough for three or four digits of a typical score."""
    sizes = [abs(row.mean) for row in table.rows if row.mean]
    size = median(sizes) if sizes else 1.0
    return min(max(2 - math.floor(math.log10(size / 2)), 1), 3 if size > 0.005 else 8)


def number(value: float | None, digits: int) -> str:
    return NOTHING if value is None else f"{value:z,.{digits}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 0.9995:
        return f"{seconds * 1000:.{int(seconds < 0.00995)}f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:,.1f} min"


def cells(row: Row, table: Standings, digits: int) -> dict[str, str]:
    seeds, is_baseline = len(table.contest.seeds), row.agent == table.contest.baseline
    interval = f"[{number(row.ci_low, digits)}, {number(row.ci_high, digits)}]"
    runs = f"{row.runs}" if row.runs + row.failed == seeds else f"{row.runs} of {seeds}"
    return {
        "rank": "ref" if row.reference else str(row.rank or NOTHING),
        "agent": row.agent,
        "mean": number(row.mean, digits),
        "interval": NOTHING if row.ci_low is None else interval,
        "runs": f"{runs}, {row.failed} failed" if row.failed else runs,
        "time": duration(row.train_seconds),
        "cut": NOTHING if row.cut is None else f"{row.cut:.0%}",
        "verdict": "baseline" if is_baseline else row.verdict or NOTHING,
    }


def notes(table: Standings) -> list[str]:
    contest = table.contest
    found = [f"{row.agent}: {error}" for row in table.rows for error in row.errors]
    sampled = [row.agent for row in table.rows if row.runs and not row.exact]
    if contest.metric != "online" and sampled and any(row.exact for row in table.rows):
        found.append(f"Scores are exact, except those sampled for {', '.join(sampled)}.")
    if unmasked := [row.agent for row in table.rows if row.unmasked]:
        found.append(
            f"Not ranked or compared, as they cannot honour action masks: {', '.join(unmasked)}."
        )
    if contest.limit_imposed:
        limit = f"{contest.max_episode_steps:,}"
        found.append(
            f"cut: episodes ended by the default limit of {limit} steps (max_episode_steps)."
        )
    comparisons = sum(row.verdict is not None for row in table.rows)
    if comparisons and len(contest.seeds) < (needed := stats.seeds_needed(comparisons)):
        found.append(f"Too few seeds to separate any agents: that takes at least {needed}.")
    return found
