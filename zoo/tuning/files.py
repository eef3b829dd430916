"""Matchup files as tuning writes them: every entry spelt out in its own matchup."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from zoo.config.agents import EntryConfig
from zoo.interface.errors import BadInput
from zoo.report.writing_files import drafting

MARK = "# Written by `zoo tune`, which replaces this file only while it is unedited: "


def spelt_out(entry: EntryConfig, values: Mapping[str, Any]) -> dict[str, Any]:
    assert entry.agent is not None
    wrappers = [{each.path: dict(each.kwargs)} for each, _ in entry.wrappers]
    extras = {"wrappers": wrappers, "files": list(entry.files), "max_seeds": entry.max_seeds}
    settings = {"use": entry.agent.name, **entry.given, **values}
    return settings | {name: extra for name, extra in extras.items() if extra}


def listed(entry: EntryConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    """An item of `agents`. A grid's point stays one, so that it keeps its place in the plots."""
    if entry.family is None:
        return {entry.label: dict(settings)}
    others = {name: value for name, value in settings.items() if name not in entry.grid}
    return {entry.family: others | {"grid": {name: [settings[name]] for name in entry.grid}}}


def with_matchups(data: Mapping[str, Any], matchups: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: data[key] for key in ("seeds", "plugins", "files") if key in data}
    return {**kept, "matchups": dict(matchups)}


class Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quoted wherever zoo's reader could take it for a number, as it does `1e3`."""
        style = "|" if "\n" in text else "'" if text[:1] in "0123456789+-." else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


Writer.add_representer(str, Writer.represent_text)


def seal(body: str) -> str:
    return MARK + hashlib.sha256(body.encode()).hexdigest()[:12]


def read_replaceable(path: Path) -> dict[str, Any]:
    """The matchups that an earlier tuning wrote there, if any."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder, where the tuned file would go. Rename it.")
    if not path.exists():
        return {}
    first, _, body = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    if first != seal(body):
        raise BadInput(f"{path} has been edited, and would be replaced. Rename or remove it.")
    return dict(yaml.safe_load(body)["matchups"])


def write_matchups(path: Path, data: Mapping[str, Any]) -> None:
    options: Any = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True}
    body = yaml.dump(data, Dumper=Writer, width=100, **options)
    read_replaceable(path)
    with drafting(path) as draft:
        draft.write_text(f"{seal(body)}\n{body}", encoding="utf-8")
