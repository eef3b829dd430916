"""The matchups of the tuned file."""

from collections.abc import Mapping
from typing import Any

from zoo.config.agents import EntryConfig
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan
from zoo.records.json_data import to_json_data
from zoo.records.matchup import Matchup
from zoo.tuning.files import listed, spelt_out
from zoo.tuning.search import search_space


def with_choices(
    plan: Plan, matchup: Matchup, chosen: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    """`chosen` has, by label, the values that a search found, and its budget under `tuned`."""
    items = {}
    for entry in plan.entries[matchup.name]:
        own = {"tuned": entry.tuned} if entry.tuned else {"tune": entry.tune} if entry.tune else {}
        items[entry.label] = listed(
            entry, spelt_out(entry, chosen.get(entry.label, to_json_data(own)))
        )
    baseline = None if matchup.baseline is None else items.pop(matchup.baseline)
    agents: list[Any] = list(items.values()) or [matchup.baseline]
    data: dict[str, Any] = plan.document.data["matchups"][matchup.name]
    return data | {"baseline": baseline, "agents": agents}


def carried_over(plan: Plan, matchup: Matchup, earlier: dict[str, Any] | None) -> dict[str, Any]:
    """A matchup that is not tuned now keeps what an earlier command chose for it."""
    items = [earlier["baseline"], *earlier["agents"]] if earlier else []
    found = [settings for item in items if isinstance(item, dict) for settings in item.values()]
    entries = sorted(plan.entries[matchup.name], key=lambda each: each.label != matchup.baseline)
    chosen = {
        entry.label: choice_in(settings, entry)
        for entry, settings in zip(entries, found, strict=False)
        if "tuned" in settings and not entry.tuned
    }
    data = with_choices(plan, matchup, chosen)
    if chosen and to_json_data(data) != to_json_data(earlier):
        fix = f"Tune it again, with --only '{matchup.name}' too."
        raise BadInput(f"'{matchup.name}' has changed since it was tuned. {fix}")
    return data


def choice_in(settings: Mapping[str, Any], entry: EntryConfig) -> dict[str, Any]:
    return {name: settings[name] for name in (*search_space(entry), "tuned") if name in settings}
