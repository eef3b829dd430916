"""Builds the tuned file's matchups from the values that the searches chose."""

from collections.abc import Mapping
from typing import Any

from zoo.config.agents import EntryConfig
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan
from zoo.records.json_data import to_json_data
from zoo.records.matchup import Matchup
from zoo.tuning.sampler import search_space
from zoo.tuning.yaml_writing import agents_item, entry_settings


def with_choices(
    plan: Plan, matchup: Matchup, chosen: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    """Return a matchup's YAML data with the chosen values filled in.

    For each label, `chosen` has the values that the search found, and its budget under `tuned`.
    """
    items = {}
    for entry in plan.entries[matchup.name]:
        own = {"tuned": entry.tuned} if entry.tuned else {"tune": entry.tune} if entry.tune else {}
        settings = entry_settings(entry, chosen.get(entry.label, to_json_data(own)))
        items[entry.label] = agents_item(entry, settings)
    baseline = None if matchup.baseline is None else items.pop(matchup.baseline)
    agents: list[Any] = list(items.values()) or [matchup.baseline]
    data: dict[str, Any] = plan.document.data["matchups"][matchup.name]
    return data | {"baseline": baseline, "agents": agents}


def carried_over(plan: Plan, matchup: Matchup, earlier: dict[str, Any] | None) -> dict[str, Any]:
    """Return the YAML data of a matchup that `--only` leaves out, keeping its earlier tuning."""
    entries = sorted(plan.entries[matchup.name], key=lambda each: each.label != matchup.baseline)
    chosen = {
        entry.label: tuned_values(settings, entry)
        for entry, settings in zip(entries, settings_in(earlier), strict=False)
        if "tuned" in settings and not entry.tuned
    }
    data = with_choices(plan, matchup, chosen)
    if chosen and to_json_data(data) != to_json_data(earlier):
        fix = f"Tune it again, with --only '{matchup.name}' too."
        raise BadInput(f"'{matchup.name}' has changed since it was tuned. {fix}")
    return data


def tuned_values(settings: Mapping[str, Any], entry: EntryConfig) -> dict[str, Any]:
    return {name: settings[name] for name in (*search_space(entry), "tuned") if name in settings}


def settings_in(earlier: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Return the settings of each entry in a matchup of a tuned file, the baseline's first."""
    items = [earlier["baseline"], *earlier["agents"]] if earlier else []
    return [settings for item in items if isinstance(item, dict) for settings in item.values()]


def refuse_smaller_search(
    plan: Plan, matchup: Matchup, earlier: dict[str, Any] | None, runs: int
) -> None:
    """`runs` is the new search's trials times its seeds."""
    kept = [to_json_data(entry.tuned) for entry in plan.entries[matchup.name] if entry.tuned]
    for budget in (each["tuned"] for each in settings_in(earlier) if "tuned" in each):
        trials, seeds = budget["trials"], len(budget["seeds"])
        if trials * seeds > runs and budget not in kept:
            raise BadInput(
                f"'{matchup.name}' was tuned with --trials {trials} --seeds {seeds}, and this "
                "smaller search would replace the result. Rename or remove the tuned file first."
            )
