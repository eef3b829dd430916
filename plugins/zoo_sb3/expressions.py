"""Reads the Python expressions in RL Baselines3 Zoo's files, without running them."""

import ast
from collections.abc import Mapping
from typing import Any

from zoo import Unsuitable

ALLOWED = "Use only numbers, strings, lists, mappings, dict(key=value) and names such as nn.ReLU"


class DottedPath(str):
    """A name in an expression, such as `nn.ReLU`, as opposed to a string in quotes."""


def as_mapping(setting: str, value: Mapping[str, Any] | str | None) -> dict[str, Any]:
    """The mapping that a setting holds, or that its text describes."""
    found = parse(setting, value) if isinstance(value, str) else value
    if not isinstance(found, Mapping | None):
        raise Unsuitable(f"'{setting}' should be a mapping or \"dict(...)\", not {value!r}")
    return dict(found or {})


def parse(setting: str, text: str) -> Any:
    try:
        return value_of(ast.parse(text.strip(), mode="eval").body)
    except SyntaxError as error:
        reason = error.msg
    except (RecursionError, MemoryError):
        reason = "it is nested too deeply"
    except (ValueError, TypeError) as error:
        reason = str(error)
    raise Unsuitable(f"cannot read '{setting}': {reason}. {ALLOWED}")


def value_of(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=int() | float() | str() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(items):
            return [value_of(item) for item in items]
        case ast.Tuple(items):
            return tuple(value_of(item) for item in items)
        case ast.Dict(keys, values) if None not in keys:
            return dict(zip(map(value_of, keys), map(value_of, values), strict=True))
        case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
            if len({each.arg for each in keywords}) < len(keywords):
                raise ValueError("it has a keyword twice")
            return {each.arg: value_of(each.value) for each in keywords}
    return DottedPath(path_of(node))


def path_of(node: ast.expr | None) -> str:
    match node:
        case ast.Name(name) if not name.startswith("__"):
            return name
        case ast.Attribute(owner, name) if not name.startswith("__"):
            return f"{path_of(owner)}.{name}"
    raise ValueError(f"`{ast.unparse(node) if node else '**'}` would have to be run")
