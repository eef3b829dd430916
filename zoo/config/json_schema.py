"""Builds the JSON Schema of a matchup file, for editors.

The schema is derived from the pydantic models that validate the file, and must never reject a file
that they accept.
"""

import inspect
import re
from typing import Any

import gymnasium
from pydantic import TypeAdapter

from zoo.config import schema
from zoo.interface.agent import Agent
from zoo.interface.parameters import ENTRY_KEYS, Parameter, TolerantJsonSchema, parameters_of
from zoo.registry.plugins import Registry

Json = dict[str, Any]

# Numbers and booleans that some versions of YAML read as text, such as 5e4, 10_000 and yes.
NUMBER = r"^[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?$"
BOOLEANS = ("true", "false", "yes", "no", "on", "off")
NAME = ["string", "number", "boolean"]  # a label such as 1 or no is text to zoo
SEARCH_KEYS = {
    "grid": "By parameter, a list of values. Each combination becomes an entry.",
    "tune": "By parameter, what `zoo tune` tries: a list, {low, high, log}, or null for nothing.",
    "tuned": "The trials and seeds that `zoo tune` spent on this entry.",
}
SHORTHANDS: dict[str, Any] = {"null": None, "integer": 1, "string": "Text", "array": []}


def in_any_case(words: Any) -> str:
    """A regular expression that matches any of these words in any letter case."""

    def either(letter: re.Match[str]) -> str:
        return f"[{letter[0].lower()}{letter[0].upper()}]"

    return f"^({re.sub('[a-zA-Z]', either, '|'.join(words))})$"


class YamlJsonSchema(TolerantJsonSchema):
    """Generates the schema of what a user may write, not of what pydantic converts it to."""

    def int_schema(self, schema: Any) -> Json:
        return {**super().int_schema(schema), "type": ["integer", "string"], "pattern": NUMBER}

    def float_schema(self, schema: Any) -> Json:
        return {**super().float_schema(schema), "type": ["number", "string"], "pattern": NUMBER}

    def bool_schema(self, schema: Any) -> Json:
        return {"type": ["boolean", "string"], "pattern": in_any_case(BOOLEANS)}

    def tagged_union_schema(self, schema: Any) -> Json:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> Json:
        """Add the shorthands that a BeforeValidator accepts, found by trying it on examples."""
        main_schema, others = super().function_before_schema(schema), []
        for kind, example in SHORTHANDS.items():
            try:
                converted = schema["function"]["function"](example)
            except Exception:
                continue
            if type(converted) is not type(example):
                others.append(self.int_schema({}) if kind == "integer" else {"type": kind})
            elif converted != example and "enum" in main_schema:
                others.append({"type": "string", "pattern": in_any_case(main_schema["enum"])})
        return {"anyOf": [main_schema, *others]} if others else main_schema

    def model_schema(self, schema: Any) -> Json:
        found = super().model_schema(schema)
        if "anyOf" in found and "additionalProperties" in found:  # move it to the mapping
            found["anyOf"][0]["additionalProperties"] = found.pop("additionalProperties")
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def reference(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def suggested(names: list[str], kinds: Any) -> Json:
    """A schema that offers these names and allows others, such as labels and local agents."""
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
        [(key, "validation", adapter) for key, adapter in adapters.items()],
        schema_generator=YamlJsonSchema,
    )
    definitions = top["$defs"]
    file, matchup = definitions.pop("FileConfig"), definitions["MatchupConfig"]

    shared = {key: matchup["properties"].get(key, {}) for key in ENTRY_KEYS}
    shared["use"] = reference("name")
    shared["max_seeds"] = {"description": "Use only this many of the matchup's seeds."}
    shared |= {key: {"type": "object", "description": text} for key, text in SEARCH_KEYS.items()}
    definitions["name"] = suggested(list(agents), NAME)
    settings_of = {name: reference(f"agent-{i}") for i, name in enumerate(agents)}
    for i, (name, cls) in enumerate(agents.items()):
        own = {
            parameter.name: parameter_schema(parameter, found[(name, parameter.name), "validation"])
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


def parameter_schema(parameter: Parameter, in_a_tuple: Json) -> Json:
    """A parameter's schema, with its help and default. `Parameter.adapter` wraps it in a tuple."""
    default = parameter.default
    simple = isinstance(default, bool | int | float | str)
    return {
        "allOf": in_a_tuple["prefixItems"],
        **({"description": parameter.help} if parameter.help else {}),
        **({"default": default} if simple else {}),
    }


def agent_schema(cls: type[Agent], properties: Json) -> Json:
    """The schema of an agent's settings. None is required, since a label may have set it."""
    return {
        "description": inspect.cleandoc(cls.__doc__ or "").partition("\n")[0],
        "type": ["object", "null"],
        "properties": properties,
        "additionalProperties": cls.takes_any_parameter,
    }


def entry_schemas(settings_of: dict[str, Json], shared: Json) -> Json:
    """The schemas of an entry, whose agent is named by `use` or else by the entry's key."""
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
    """Replace the schemas of keys that the models leave untyped, but keep their descriptions."""
    for key, replacement in keys.items():
        text = section["properties"][key].get("description")
        section["properties"][key] = {**replacement, **({"description": text} if text else {})}
