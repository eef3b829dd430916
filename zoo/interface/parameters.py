"""Reads an agent's parameters from its constructor's signature. No other module does this."""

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
# The keys that any entry in a matchup file can have, besides its agent's parameters.
ENTRY_KEYS = ("use", "wrappers", "files", "max_seeds", "grid", "tune", "tuned")


@dataclass(frozen=True)
class Parameter:
    """One parameter of an agent, as its constructor declares it."""

    name: str
    annotation: Any
    default: Any
    owner: type | None = None  # the class whose constructor declares it
    inherited: "Parameter | None" = None  # the original declaration, if a parent class has one

    @functools.cached_property
    def adapter(self) -> TypeAdapter[Any]:
        # The type is wrapped in a tuple because pydantic refuses a config for a bare BaseModel.
        settings = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        return TypeAdapter(tuple[self.annotation], config=settings)  # type: ignore[name-defined]

    def validate(self, value: Any) -> Any:
        """Convert a value to the declared type, or raise pydantic's ValidationError."""
        return self.adapter.validate_python((value,))[0]

    @property
    def help(self) -> str:
        return FieldInfo.from_annotation(self.annotation).description or ""

    @property
    def accepts(self) -> str:
        """The type and range, in words."""
        schema = self.adapter.json_schema(schema_generator=TolerantJsonSchema)
        return in_words(schema["prefixItems"][0], schema.get("$defs", {}))


class OpenEndedParameters(dict[str, Parameter]):
    """The parameters of an agent that `takes_any_parameter`.

    Iteration gives only the declared parameters, but looking up any other name succeeds too.
    """

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name not in ENTRY_KEYS

    def __missing__(self, name: str) -> Parameter:
        return Parameter(name, Any, None)


class TolerantJsonSchema(GenerateJsonSchema):
    """A schema generator that allows anything for a type, such as a callable, that JSON lacks."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def parameters_of(cls: type[Agent]) -> dict[str, Parameter]:
    """An agent's parameters: its constructor's arguments after `task` and `rng`.

    A constructor with `**kwargs` also takes its parent's parameters.
    """
    declared = declared_parameters(typing.cast(type, cls))
    return OpenEndedParameters(declared) if cls.takes_any_parameter else declared


def declared_defaults(cls: type[Agent]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in parameters_of(cls).items()}


@functools.lru_cache(256)
def declared_parameters(cls: type) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    forwards_kwargs = True
    for base in cls.__mro__:
        if (constructor := vars(base).get("__init__")) is None:
            continue
        signature = list(inspect.signature(constructor).parameters.values())
        for each in signature[3:]:  # after self, task and rng
            if each.name in found:
                with contextlib.suppress(NameError):  # the parent's annotation is not essential
                    found[each.name] = replace(
                        found[each.name], inherited=read_parameter(each, base)
                    )
            elif forwards_kwargs and each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
                found[each.name] = read_parameter(each, base)
        forwards_kwargs &= signature[-1].kind is inspect.Parameter.VAR_KEYWORD
    return found


def read_parameter(declared: inspect.Parameter, owner: type) -> Parameter:
    annotation, default = declared.annotation, declared.default
    if annotation is declared.empty:
        # Infer the type from the default, except from an int: `alpha=1` may well accept 0.5.
        annotation = type(default) if type(default) in (bool, float, str) else Any
    elif isinstance(annotation, str):
        # Evaluate only this annotation: the constructor's others may name what is not imported.
        def holder() -> None: ...

        holder.__annotations__ = {"value": annotation}
        namespace = vars(owner)["__init__"].__globals__
        annotation = typing.get_type_hints(holder, namespace, include_extras=True)["value"]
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
    """Describe a JSON Schema in a few words, such as 'number in (0, 1]'."""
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
