"""Explains which entries cannot be tuned, and why."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from zoo.config.agents import EntryConfig
from zoo.interface.agent import Planner
from zoo.registry.defaults import fixed
from zoo.tuning.sampler import search_space


def why_untuned(entry: EntryConfig) -> str | None:
    """Say why an entry is not searched.

    Return None if it is searched, or if nobody would expect that: a planner or a fixed policy.
    """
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
    """Return a sentence for each untuned label and reason, given the entries by matchup."""
    matchups_of: dict[str, list[str]] = defaultdict(list)
    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
    for matchup, members in entries.items():
        reasons = {each.family or each.label: why_untuned(each) for each in members}
        for label, reason in reasons.items():
            matchups_of[label].append(matchup)
            if reason:
                left_out[label, reason].append(matchup)
    sentences = []
    for (label, reason), matchups in left_out.items():
        where = "" if matchups == matchups_of[label] else f" in {', '.join(matchups)}"
        sentences.append(f"Cannot tune {label}{where}: {reason}.")
    return sentences
