"""Turns a matchup that lists several environments into one matchup for each."""

from typing import Any

from zoo.config.document import Document
from zoo.config.python_objects import name_of


def expand_environments(document: Document) -> None:
    """Replace a matchup that has a list under `env` by one matchup for each, named `NAME ENV`."""
    matchups = document.data.get("matchups") if isinstance(document.data, dict) else None
    if not isinstance(matchups, dict):
        return
    expanded: dict[str, Any] = {}
    for name, matchup in matchups.items():
        envs = matchup.get("env") if isinstance(matchup, dict) else None
        if not (isinstance(envs, list | tuple) and envs):
            expanded[name] = matchup
            continue
        for env in envs:
            title = f"{name} {name_of(env)}"
            if title in expanded or title in matchups:
                document.report(
                    ("matchups", name, "env"), f"'{title}' is listed twice. Remove one."
                )
            expanded[title] = {**matchup, "env": env}
            document.copies[title] = name
    document.data["matchups"] = expanded
