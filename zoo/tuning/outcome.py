"""The matchups of the tuned file."""

from collections.abc import Mapping
from typing import Any

from zoo.config.agents import Entry
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan
from zoo.provenance.keys import plain
from zoo.records.matchup import Contest
from zoo.tuning.files import listed, spelt_out
from zoo.tuning.search import search_space

Matchup = dict[str, Any]


def with_choices(plan: Plan, contest: Contest, chosen: Mapping[str, Mapping[str, Any]]) -> Matchup:
    """`chosen` has, by label, the values that a search found, and its budget under `tuned`."""
    items = {}
    for entry in plan.entries[contest.name]:
        own = {"tuned": entry.tuned} if entry.tuned else {"tune": entry.tune} if entry.tune else {}
        items[entry.label] = listed(entry, spelt_out(entry, chosen.get(entry.label, plain(own))))
    baseline = None if contest.baseline is None else items.pop(contest.baseline)
    agents: list[Any] = list(items.values()) or [contest.baseline]
    matchup: Matchup = plan.document.data["matchups"][contest.name]
    return matchup | {"baseline": baseline, "agents": agents}


def carried_over(plan: Plan, contest: Contest, earlier: Matchup | None) -> Matchup:
    """A matchup that is not tuned now keeps what an earlier command chose for it."""
    items = [earlier["baseline"], *earlier["agents"]] if earlier else []
    found = [settings for item in items if isinstance(item, dict) for settings in item.values()]
    entries = sorted(plan.entries[contest.name], key=lambda each: each.label != contest.baseline)
    chosen = {
        entry.label: choice_in(settings, entry)
        for entry, settings in zip(entries, found, strict=False)
        if "tuned" in settings and not entry.tuned
    }
    matchup = with_choices(plan, contest, chosen)
    if chosen and plain(matchup) != plain(earlier):
        fix = f"Tune it again, with --only '{contest.name}' too."
        raise BadInput(f"'{contest.name}' has changed since it was tuned. {fix}")
    return matchup


def choice_in(settings: Mapping[str, Any], entry: Entry) -> dict[str, Any]:
    return {name: settings[name] for name in (*search_space(entry), "tuned") if name in settings}
