"""An agent's parameters, read from its constructor."""

import contextlib
import functools
import inspect
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from zoo.interface.agent import Agent, Task

REQUIRED = inspect.Parameter.empty
# What an entry of a matchup file has for any agent.
ENTRY_KEYS = ("use", "wrappers", "files", "max_seeds", "grid", "tune", "tuned")


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any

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


@functools.lru_cache(256)
def inspect_class(cls: type) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for base in cls.__mro__:
        if (constructor := vars(base).get("__init__")) is None:
            continue
        for name, declared in own_parameters(base).items():
            found.setdefault(name, read(declared, constructor))
        *_, last = inspect.signature(constructor).parameters.values()
        if last.kind is not inspect.Parameter.VAR_KEYWORD:
            break
    return found


def own_parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Those that the class's own constructor names, after `task` and `rng`."""
    if (constructor := vars(cls).get("__init__")) is None:
        return {}
    declared = list(inspect.signature(constructor).parameters.values())[3:]
    return {p.name: p for p in declared if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}


def read(declared: inspect.Parameter, constructor: Any) -> Parameter:
    annotation, default = declared.annotation, declared.default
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
    return Parameter(declared.name, annotation, default)


def validated(cls: type[Agent], given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parameters_of(cls)[name].validate(value) for name, value in given.items()}


def resolve(cls: type[Agent], task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """Each parameter as given, else as the agent fits it to the task, else its default.

    A parent class does not fit a parameter to which a subclass has given a new default.
    """
    valid = validated(cls, given)
    defaults = {name: parameter.default for name, parameter in parameters_of(cls).items()}
    fitted = with_new_defaults(typing.cast(type, cls)).configure(task, valid)
    return {**defaults, **fitted, **valid}


def new_defaults(cls: type, above: type = Agent) -> dict[str, Any]:
    """The defaults that `cls` and its parents before `above` give to inherited parameters.

    None is no such default: it leaves the value to `configure`.
    """
    found, own = {}, {base: own_parameters(base) for base in cls.__mro__}
    for name, parameter in inspect_class(cls).items():
        declarers = [base for base in cls.__mro__ if name in own[base]]
        is_new = len(declarers) > 1 and declarers[0] in cls.__mro__[: cls.__mro__.index(above)]
        if is_new and parameter.default is not None and parameter.default is not REQUIRED:
            found[name] = parameter.default
            # In the form that the parent expects. A subclass may also take what its parent cannot.
            with contextlib.suppress(ValidationError, NameError):
                first = read(own[declarers[-1]][name], vars(declarers[-1])["__init__"])
                found[name] = first.validate(parameter.default)
    return found


@functools.lru_cache(256)
def with_new_defaults(cls: type) -> type[Agent]:
    """A subclass in which each parent's `configure` takes the new defaults below it as given.

    They cannot simply be added to `given`: a class may fit its own defaults, and then pass `given`
    on with `super().configure`. So a small class goes just before each parent that they concern.
    """
    between = [
        giving(base, defaults)
        for base in cls.__mro__
        if base is not Agent and "configure" in vars(base) and (defaults := new_defaults(cls, base))
    ]
    return type(cls.__name__, (cls, *between), {"__module__": cls.__module__}) if between else cls


def giving(parent: type, defaults: Mapping[str, Any]) -> type:
    class Giving(parent):  # type: ignore[misc]
        @classmethod
        def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
            added = {name: value for name, value in defaults.items() if name not in given}
            return {**super().configure(task, {**added, **given}), **added}

    return Giving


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
