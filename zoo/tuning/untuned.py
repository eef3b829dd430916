"""Whom a search leaves out, and why."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from zoo.config.agents import EntryConfig
from zoo.interface.agent import Planner
from zoo.registry.defaults import fixed
from zoo.tuning.search import search_space


def why_untuned(entry: EntryConfig) -> str | None:
    """None if it is tuned, and for a planner or a fixed policy, which nobody expects to be."""
    assert entry.agent is not None
    cls = entry.agent.cls
    if entry.tuned:
        return "it is tuned already"
    if search_space(entry) or issubclass(cls, Planner) or not cls.learns:
        return None
    if cls.search_space_for(fixed(cls, entry.given)):
        return "its entry fixes everything that would be searched"
    return "it has no search space"


def untuned(entries: Mapping[str, Sequence[EntryConfig]]) -> list[str]:
    """A sentence for each label and reason. `entries` has each matchup's."""
    playing: dict[str, list[str]] = defaultdict(list)
    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
    for matchup, listed in entries.items():
        reasons = {each.family or each.label: why_untuned(each) for each in listed}
        for label, reason in reasons.items():
            playing[label].append(matchup)
            if reason:
                left_out[label, reason].append(matchup)
    sentences = []
    for (label, reason), matchups in left_out.items():
        where = "" if matchups == playing[label] else f" in {', '.join(matchups)}"
        sentences.append(f"Cannot tune {label}{where}: {reason}.")
    return sentences
