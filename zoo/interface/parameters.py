"""An agent's parameters as it declares them. No other code reads an agent's constructor."""

import contextlib
import functools
import inspect
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from zoo.interface.agent import Agent

REQUIRED = inspect.Parameter.empty
# What an entry of a matchup file has for any agent.
ENTRY_KEYS = ("use", "wrappers", "files", "max_seeds", "grid", "tune", "tuned")


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any
    owner: type | None = None  # the class whose constructor declares it
    inherited: "Parameter | None" = None  # the first declaration, if a parent class has one

    @functools.cached_property
    def adapter(self) -> TypeAdapter[Any]:
        # In a tuple, because pydantic takes no settings for a bare model.
        settings = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        return TypeAdapter(tuple[self.annotation], config=settings)  # type: ignore[name-defined]

    def validate(self, value: Any) -> Any:
        """The value as the constructor wants it. Raises pydantic's ValidationError."""
        return self.adapter.validate_python((value,))[0]

    @property
    def help(self) -> str:
        return FieldInfo.from_annotation(self.annotation).description or ""

    @property
    def accepts(self) -> str:
        """The type and range, in words."""
        schema = self.adapter.json_schema(schema_generator=Tolerant)
        return in_words(schema["prefixItems"][0], schema.get("$defs", {}))


class OpenEnded(dict[str, Parameter]):
    """Lists the declared parameters of an agent that `takes_any_parameter`, and has all others."""

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name not in ENTRY_KEYS

    def __missing__(self, name: str) -> Parameter:
        return Parameter(name, Any, None)


class Tolerant(GenerateJsonSchema):
    """A type that JSON Schema cannot state, such as a callable, is left unconstrained."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def parameters_of(cls: type[Agent]) -> dict[str, Parameter]:
    """What follows `task` and `rng`. A constructor with `**kwargs` also takes its parent's."""
    declared = inspect_class(typing.cast(type, cls))
    return OpenEnded(declared) if cls.takes_any_parameter else declared


def declared_defaults(cls: type[Agent]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in parameters_of(cls).items()}


@functools.lru_cache(256)
def inspect_class(cls: type) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    passes_on = True
    for base in cls.__mro__:
        if (constructor := vars(base).get("__init__")) is None:
            continue
        signature = list(inspect.signature(constructor).parameters.values())
        for each in signature[3:]:  # after self, task and rng
            if each.name in found:
                with contextlib.suppress(NameError):  # in an annotation that nothing else needs
                    found[each.name] = replace(found[each.name], inherited=read(each, base))
            elif passes_on and each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
                found[each.name] = read(each, base)
        passes_on &= signature[-1].kind is inspect.Parameter.VAR_KEYWORD
    return found


def read(declared: inspect.Parameter, owner: type) -> Parameter:
    annotation, default, constructor = (
        declared.annotation,
        declared.default,
        vars(owner)["__init__"],
    )
    if annotation is declared.empty:  # a whole number may stand for a rate, so it says too little
        annotation = type(default) if type(default) in (bool, float, str) else Any
    elif isinstance(annotation, str):

        def holder() -> None: ...

        holder.__annotations__ = {"it": annotation}
        annotation = typing.get_type_hints(holder, constructor.__globals__, None, True)["it"]
    if isinstance(default, FieldInfo):  # written as `alpha: float = Field(0.5, gt=0)`
        annotation = Annotated[annotation, default]
        default = (
            REQUIRED if default.is_required() else default.get_default(call_default_factory=True)
        )
    bare = (
        typing.get_args(annotation)[0] if typing.get_origin(annotation) is Annotated else annotation
    )
    if bare is float and type(default) is int:
        default = float(default)
    return Parameter(declared.name, annotation, default, owner)


def in_words(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> str:
    if "$ref" in schema:
        definition = definitions[schema["$ref"].rpartition("/")[2]]
        return in_words(definition, definitions)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(in_words(choice, definitions) for choice in choices)
    if "enum" in schema or "const" in schema:
        return " or ".join(map(str, schema.get("enum") or [schema["const"]]))
    kind = schema.get("type", "anything")
    if kind == "object":
        keys = ", ".join(schema.get("properties", ()))
        return f"{{{keys}}}" if keys else "mapping"
    if kind == "array":
        return f"list of {in_words(schema.get('items', {}), definitions)}"
    low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    if high < 1e12:  # higher bounds only guard against overflow
        opening, closing = "(["["minimum" in schema], ")]"["maximum" in schema]
        return f"{kind} in {opening}{low:g}, {high:g}{closing}"
    if low > -math.inf:
        return f"{kind} {'≥' if 'minimum' in schema else '>'} {low:g}"
    return "true or false" if kind == "boolean" else str(kind)
