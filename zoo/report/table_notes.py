"""Writes the warnings and remarks that go under a matchup's table."""

from collections import Counter, defaultdict
from itertools import pairwise

from zoo.report.agent_notes import agent_notes
from zoo.report.formatting import (
    counted,
    listing,
)
from zoo.report.standings import Standings
from zoo.stats.comparisons import fewest_seeds
from zoo.stats.intervals import unseen_share

ENOUGH_SEEDS = 10  # with fewer, a bootstrap or a run of equal scores is unreliable


def warnings_for(table: Standings) -> list[str]:
    """Return the notes on what went wrong, or what limits the comparison."""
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
        names = "" if len(agents) == len(tested) else f": {listing(agents)}"
        found.append(
            f"Compared on only the {counted(pairs, 'seed')} shared with the baseline{names}."
        )
    needed = fewest_seeds(len(tested) or 1)
    if few := [row.agent for row in tested if (row.pairs or 0) < needed]:
        names = "any agents" if len(few) == len(tested) else f"{listing(few)} from the baseline"
        found.append(f"Too few seeds to separate {names}: that takes at least {needed}.")
    return found


def remarks_for(table: Standings) -> list[str]:
    """Return the notes that help to interpret the table."""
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
    found += deployment_notes(table)
    found += tuning_notes(table)
    ranked = [row for row in table.rows if row.rank]
    if any(
        a.mean == b.mean and a.rank != b.rank and a.failed == b.failed for a, b in pairwise(ranked)
    ):
        found.append("Equal means are ranked by auc, the mean along the learning curve.")
    undecided = [
        (r.difference_low, r.difference_high) for r in ranked if r.verdict == "not separated"
    ]
    if any((low or 0) * (high or 0) > 0 for low, high in undecided):
        found.append(
            "Verdicts are corrected for multiple comparisons; the ± of a difference is not."
        )
    if open_rows := [row for row in table.rows if row.seeds_to_settle]:
        needs = [f"{roughly(row.seeds_to_settle or 0)} for {row.agent}" for row in open_rows]
        found.append(
            f"Seeds that would settle a difference of the size seen: about {listing(needs)}."
        )
    base = next((row.letters for row in table.rows if row.agent == matchup.baseline), set())
    if any(row.verdict in ("better", "worse") and row.letters & base for row in table.rows):
        found.append("Groups are corrected for testing every pair, so are stricter than verdicts.")
    learners = [row for row in table.rows if row.normalised is None or row.normalised > 0]
    zero_width = [
        row.runs for row in learners if row.rank and row.ci_low == row.ci_high == row.mean
    ]
    if zero_width and (n := min(zero_width)) < ENOUGH_SEEDS:
        found.append(
            f"An interval of no width proves little: after {n} equal scores, up to "
            f"{unseen_share(n):.0%} of all seeds could still score otherwise."
        )
    return found


def environment_notes(table: Standings) -> list[str]:
    """Report unused stand-ins and out-of-bounds observations, each with its commonest cause."""
    found, rows = [], table.runs.items()
    if reasons := sum((runs.set_aside for _, runs in rows), Counter[str]()):
        names = [label for label, runs in rows if runs.set_aside]
        reason = reasons.most_common(1)[0][0]
        found.append(f"The real environment was stepped for {listing(names)}: {reason}.")
    if passed := sum((runs.out_of_bounds for _, runs in rows), Counter[str]()):
        found.append(f"The environment left its observation space: {passed.most_common(1)[0][0]}.")
    return found


def deployment_notes(table: Standings) -> list[str]:
    """Say whether each stochastic policy was scored by its mode or by sampling."""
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


def tuning_notes(table: Standings) -> list[str]:
    budgets: dict[str, list[str]] = defaultdict(list)
    for each in table.matchup.entries:
        if spent := each.tuned:
            trials, seeds = counted(spent["trials"], "trial"), counted(len(spent["seeds"]), "seed")
            budgets[f"Tuned with {trials} × {seeds} that this table does not use"].append(
                each.label
            )
    untuned = [e.label for e in table.matchup.entries if not (e.tuned or e.reference)]
    if budgets and untuned:
        budgets["Not tuned"] = untuned
    return [f"{budget}: {listing(labels)}." for budget, labels in budgets.items()]


def roughly(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
