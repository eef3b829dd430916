"""The JSON Schema of a matchup file, for editors.

It is derived from the models that validate the file, and must never flag what they accept.
"""

import inspect
import re
from typing import Any

import gymnasium
from pydantic import TypeAdapter

from zoo.config import schema
from zoo.interface.agent import Agent
from zoo.interface.parameters import ENTRY_KEYS, Parameter, Tolerant, parameters_of
from zoo.registry.plugins import Registry

Json = dict[str, Any]

# Spellings that one YAML version or another takes for text: 5e4, 10_000, yes.
NUMBER = r"^[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?$"
SWITCHES = ("true", "false", "yes", "no", "on", "off")
NAME = ["string", "number", "boolean"]  # a label such as 1 or no is text to zoo
VARYING = {
    "grid": "By parameter, a list of values. Each combination becomes an entry.",
    "tune": "By parameter, what `zoo tune` tries: a list, {low, high, log}, or null for nothing.",
    "tuned": "The trials and seeds that `zoo tune` spent on this entry.",
}
SHORTHANDS: dict[str, Any] = {"null": None, "integer": 1, "string": "Text", "array": []}


def in_any_case(words: Any) -> str:
    def either(letter: re.Match[str]) -> str:
        return f"[{letter[0].lower()}{letter[0].upper()}]"

    return f"^({re.sub('[a-zA-Z]', either, '|'.join(words))})$"


class AsYaml(Tolerant):
    """Describes what may be written, where pydantic would describe what it becomes."""

    def int_schema(self, schema: Any) -> Json:
        return {**super().int_schema(schema), "type": ["integer", "string"], "pattern": NUMBER}

    def float_schema(self, schema: Any) -> Json:
        return {**super().float_schema(schema), "type": ["number", "string"], "pattern": NUMBER}

    def bool_schema(self, schema: Any) -> Json:
        return {"type": ["boolean", "string"], "pattern": in_any_case(SWITCHES)}

    def tagged_union_schema(self, schema: Any) -> Json:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> Json:
        """A validator that runs first brings shorthands, which are found by trying it."""
        proper, others = super().function_before_schema(schema), []
        for kind, example in SHORTHANDS.items():
            try:
                converted = schema["function"]["function"](example)
            except Exception:
                continue
            if type(converted) is not type(example):
                others.append(self.int_schema({}) if kind == "integer" else {"type": kind})
            elif converted != example and "enum" in proper:
                others.append({"type": "string", "pattern": in_any_case(proper["enum"])})
        return {"anyOf": [proper, *others]} if others else proper

    def model_schema(self, schema: Any) -> Json:
        found = super().model_schema(schema)
        if "anyOf" in found and "additionalProperties" in found:  # which is about the mapping
            found["anyOf"][0]["additionalProperties"] = found.pop("additionalProperties")
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def reference(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def suggested(names: list[str], kinds: Any) -> Json:
    """An editor offers these. Labels and local plugins bring others, which only zoo can check."""
    return {"anyOf": [{"enum": names}, {"type": kinds}]}


def matchup_schema(registry: Registry) -> Json:
    agents = {each.name: each.cls for each in registry.all_agents()}
    adapters: dict[Any, TypeAdapter[Any]] = {
        (name, parameter.name): parameter.adapter
        for name, cls in agents.items()
        for parameter in parameters_of(cls).values()
    }
    adapters |= {
        section: TypeAdapter(section) for section in (schema.FileConfig, schema.MatchupConfig)
    }
    found, top = TypeAdapter.json_schemas(
        [(key, "validation", adapter) for key, adapter in adapters.items()], schema_generator=AsYaml
    )
    definitions = top["$defs"]
    file, matchup = definitions.pop("FileConfig"), definitions["MatchupConfig"]

    shared = {key: matchup["properties"].get(key, {}) for key in ENTRY_KEYS}
    shared["use"] = reference("name")
    shared["max_seeds"] = {"description": "It plays only the first so many of the matchup's seeds."}
    shared |= {key: {"type": "object", "description": text} for key, text in VARYING.items()}
    definitions["name"] = suggested(list(agents), NAME)
    settings_of = {name: reference(f"agent-{i}") for i, name in enumerate(agents)}
    for i, (name, cls) in enumerate(agents.items()):
        own = {
            parameter.name: described(parameter, found[(name, parameter.name), "validation"])
            for parameter in parameters_of(cls).values()
        }
        definitions[f"agent-{i}"] = agent_schema(cls, shared | own)
    definitions |= entry_schemas(settings_of, shared)

    entries = {"type": ["array", "string", "null"], "items": reference("entry")}
    baseline = {"anyOf": [reference("entry"), {"type": "null"}]}
    definitions["env"] = suggested(sorted(gymnasium.registry), "string")
    refine(matchup, env={"anyOf": [reference("env"), {"type": "array", "items": reference("env")}]})
    refine(matchup, agents=entries, baseline=baseline)
    labels = {"type": ["object", "null"], **definitions.pop("labels")}
    matchups = {"type": "object", "additionalProperties": reference("MatchupConfig")}
    refine(file, agents=labels, baseline=baseline, matchups=matchups)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **file,
        "title": "zoo matchup file",
        "patternProperties": {"^x-": {"description": "Ignored, so it can hold anchors."}},
        "$defs": definitions,
    }


def described(parameter: Parameter, in_a_tuple: Json) -> Json:
    default = parameter.default
    simple = isinstance(default, bool | int | float | str)
    return {
        "allOf": in_a_tuple["prefixItems"],
        **({"description": parameter.help} if parameter.help else {}),
        **({"default": default} if simple else {}),
    }


def agent_schema(cls: type[Agent], properties: Json) -> Json:
    """Nothing is required, as a label that the entry overrides may have given it."""
    return {
        "description": inspect.cleandoc(cls.__doc__ or "").partition("\n")[0],
        "type": ["object", "null"],
        "properties": properties,
        "additionalProperties": cls.takes_any_parameter,
    }


def entry_schemas(settings_of: dict[str, Json], shared: Json) -> Json:
    """The agent that `use` names decides the parameters, or else the key that they are under."""
    has_use = {"type": "object", "required": ["use"]}
    by_use = [
        {"if": {**has_use, "properties": {"use": {"const": name}}}, "then": settings}
        for name, settings in settings_of.items()
    ]
    labels = {
        "properties": {
            name: {"if": has_use, "then": reference("settings"), "else": settings}
            for name, settings in settings_of.items()
        },
        "additionalProperties": reference("settings"),
    }
    one = {"type": "object", "minProperties": 1, "maxProperties": 1, **labels}
    return {
        "settings": {"type": ["object", "null"], "properties": shared, "allOf": by_use},
        "labels": labels,
        "entry": {"if": {"type": "object"}, "then": one, "else": reference("name")},
    }


def refine(section: Json, **keys: Json) -> None:
    """Replace keys that the models leave open, but keep their descriptions."""
    for key, replacement in keys.items():
        text = section["properties"][key].get("description")
        section["properties"][key] = {**replacement, **({"description": text} if text else {})}
