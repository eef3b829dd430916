"""Expands a pattern such as `sb3-*`, or a plugin's path, in a matchup's list of agents."""

import fnmatch
from typing import Any

from zoo.config.agents import EntryReader, split_item
from zoo.config.document import KeyPath
from zoo.config.plugin_files import WILDCARD


def expand_pattern(reader: EntryReader, item: Any, place: KeyPath) -> list[Any] | None:
    """The items that a pattern or a plugin's path stands for, or None for any other item."""
    name, settings = split_item(item) or (None, None)
    is_label = isinstance(settings, dict) and "use" in settings
    if not isinstance(name, str) or name in reader.definitions or is_label:
        return None
    if reader.registry.candidates(name) or not (WILDCARD.search(name) or name.endswith(".py")):
        return None
    stands_for = {each.name: [each.name] for each in reader.registry.all_agents()}
    stands_for |= {each: [each] for each in (*reader.definitions, *reader.plugins.failed_rows())}
    stands_for |= reader.plugins.by_path()
    matched = (k for k in stands_for if fnmatch.fnmatchcase(k.casefold(), name.casefold()))
    names = dict.fromkeys(each for key in matched for each in stands_for[key])
    if not names:
        reader.document.report(place, f"no agent and no plugin file matches '{name}'.")
    return [{each: settings} for each in names]
