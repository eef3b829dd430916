"""Writes entries back into matchup-file form, and reads and writes the tuned file.

Each entry is written in full inside its own matchup, so the file needs no top-level `agents`.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from zoo.config.agents import EntryConfig
from zoo.interface.errors import BadInput
from zoo.report.writing_files import atomic_write

HEADER = "# Written by `zoo tune`, which replaces this file only while it is unedited: "
SOURCE = "# Tuned from "  # the second line, which ends with the name of the matchup file


def entry_settings(entry: EntryConfig, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return an entry's settings as a matchup file has them, with `values` overriding its own."""
    assert entry.agent is not None
    wrappers = [{each.path: dict(each.kwargs)} for each, _ in entry.wrappers]
    extras = {"wrappers": wrappers, "files": list(entry.files), "max_seeds": entry.max_seeds}
    settings = {"use": entry.agent.name, **entry.given, **values}
    return settings | {name: extra for name, extra in extras.items() if extra}


def agents_item(entry: EntryConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return an item for `agents:`. A grid point stays a one-point grid, so plots still show it."""
    if entry.family is None:
        return {entry.label: dict(settings)}
    others = {name: value for name, value in settings.items() if name not in entry.grid}
    return {entry.family: others | {"grid": {name: [settings[name]] for name in entry.grid}}}


def with_matchups(data: Mapping[str, Any], matchups: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file with the top-level settings of `data` and the given matchups."""
    kept = {key: data[key] for key in ("seeds", "plugins", "files") if key in data}
    return {**kept, "matchups": dict(matchups)}


class MatchupDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quote any text that zoo's reader could take for a number, such as `1e3`."""
        style = "|" if "\n" in text else "'" if text[:1] in "0123456789+-." else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


MatchupDumper.add_representer(str, MatchupDumper.represent_text)


def checksum_line(body: str) -> str:
    """Return the file's first line, from which a later command can tell if it was edited."""
    return HEADER + hashlib.sha256(body.encode()).hexdigest()[:12]


def read_tuned_file(path: Path, source: Path) -> dict[str, Any]:
    """Return the matchups of an earlier tuned file, if any.

    Refuse a file that was edited, or that came from another file with the stem of `source`.
    """
    if path.is_dir():
        raise BadInput(f"{path} is a folder, where the tuned file would go. Rename it.")
    if not path.exists():
        return {}
    first, _, body = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    if first != checksum_line(body):
        raise BadInput(f"{path} has been edited, and would be replaced. Rename or remove it.")
    owner = source.parent / body.partition("\n")[0].removeprefix(SOURCE)
    if body.startswith(SOURCE) and owner.is_file() and not owner.samefile(source):
        fix = "Rename one of the two matchup files."
        raise BadInput(f"{path} was tuned from {owner.name}, and would be replaced. {fix}")
    return dict(yaml.safe_load(body)["matchups"])


def write_tuned_file(path: Path, source: Path, data: Mapping[str, Any]) -> None:
    options: Any = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True}
    body = f"{SOURCE}{source.name}\n" + yaml.dump(data, Dumper=MatchupDumper, width=100, **options)
    read_tuned_file(path, source)  # in case it was edited during the search
    with atomic_write(path) as draft:
        draft.write_text(f"{checksum_line(body)}\n{body}", encoding="utf-8")
