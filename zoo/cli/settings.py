"""Reads `--set NAME=VALUE`."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from zoo.interface.errors import BadInput


class ValueLoader(yaml.SafeLoader):
    """A YAML loader that reads 1e-3 as a number, as a matchup file does."""


ValueLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("+-0123456789")
)


def read_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    try:
        if name and equals:
            return name, yaml.load(text, ValueLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        pass
    raise BadInput(f"cannot read `--set {setting}`. Write NAME=VALUE, with the value as in YAML.")


def read_settings(settings: Iterable[str]) -> dict[str, Any]:
    return dict(map(read_setting, settings))
