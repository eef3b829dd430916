"""Declares the keys of a matchup file, and turns pydantic's errors into messages with lines."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)
from pydantic_core import ErrorDetails

from zoo.config.document import Document, KeyPath
from zoo.config.yaml_reader import comma_problem
from zoo.interface.errors import nearest, suggest
from zoo.parts.parameters import Count
from zoo.records.spec import PATIENCE, Prediction, Score

MAX_SEEDS = 100_000
MAX_EPISODE_STEPS = 1_000_000  # a policy that loops is scored over all of them
SectionType = TypeVar("SectionType", bound="Section")


def expand_seeds(seeds: Any) -> Any:
    if isinstance(seeds, list | tuple):
        return seeds
    if type(seeds) in (int, float) and 1 <= seeds <= MAX_SEEDS and seeds == int(seeds):
        return list(range(int(seeds)))
    if isinstance(seeds, str) and seeds.isdecimal():
        return expand_seeds(int(seeds))
    raise ValueError(f"should be a count from 1 to {MAX_SEEDS:,} or a list, not {seeds!r}")


def distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("has a seed twice, which would count one run as two. Remove the repeat")
    return seeds


def lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def expand_policy(value: Any) -> Any:
    return {"policy": value} if isinstance(value, str | list) or callable(value) else value


def as_list(value: Any) -> Any:
    """Read a single item as a list of one, and null as an empty list."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or callable(value) else value


Seeds = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**63)]],
    Field(min_length=1, max_length=MAX_SEEDS),
    BeforeValidator(expand_seeds),
    AfterValidator(distinct),
]
Items = Annotated[list[Any], BeforeValidator(as_list)]
Paths = Annotated[list[str], BeforeValidator(as_list)]
EpisodeLimit = Annotated[int, Field(ge=1, le=MAX_EPISODE_STEPS)]
Seconds = Annotated[float, Field(gt=0, le=1e8)]
Keywords = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
Metric = Annotated[Literal["final", "auc", "online"], BeforeValidator(lower_case)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


def default(value: Any, description: str) -> Any:
    return Field(value, description=description)


class FileConfig(Section):
    seeds: Seeds = default(list(range(10)), "How many seeds, from 0, or a list of them.")
    baseline: Any = default(
        None, "The agent that joins every matchup, and that others are tested on."
    )
    plugins: Paths = default([], "Plugin files or patterns, relative to this file.")
    files: Paths = default([], "Data files or folders whose change reruns everything.")
    agents: Keywords = default({}, "Labels for configured agents.")
    matchups: Keywords = default({}, "The matchups, by name.")


class MatchupConfig(Section):
    env: str = default("", "A Gymnasium id, or module:Id-v0. A list gives a matchup for each.")
    env_kwargs: Keywords = default({}, "The environment's options.")
    eval_env_kwargs: Keywords = default({}, "Options that differ in the environment that scores.")
    max_episode_steps: EpisodeLimit | None = default(None, "By default, the environment's limit.")
    wrappers: Items = default([], "Wrappers for training, innermost first.")
    steps: Count | None = default(None, "Each run's budget in steps.")
    episodes: Count | None = default(None, "Each run's budget in episodes, instead.")
    seeds: Seeds = default([], "By default, the file's.")
    baseline: Any = default(None, "By default, the file's; null for none.")
    agents: Items = default([], "Names, labels or patterns, alone or with settings.")
    metric: Metric = default("final", "The score that ranks.")
    evaluations: Annotated[int, Field(ge=1, le=100_000)] = default(20, "Points on the curve.")
    eval_episodes: Count = default(5, "Episodes for a point, where scores are sampled.")
    final_episodes: Count = default(100, "Episodes for the final score, where it is sampled.")
    score: Score | None = default(None, "An episode's score from info, instead of its return.")
    action_masks: bool = default(False, "Honour the environment's action masks.")
    predict: Annotated[Prediction | None, BeforeValidator(expand_policy)] = default(
        None, "Estimate this policy's values, instead of learning a policy."
    )
    dataset: str | None = default(None, "Learn from this file of steps, with no interaction.")
    files: Paths = default([], "Data files or folders whose change reruns the matchup.")
    reference: float | None = default(None, "The score that counts as 1 across matchups.")
    timeout: Seconds | None = default(None, "Seconds that a run may train and score for.")
    patience: Seconds = default(PATIENCE, "Seconds without a step, after which a run has hung.")


def is_name(place: KeyPath) -> bool:
    """Whether the value at this place is a name, or a mapping whose keys are names."""
    match place:
        case ("baseline" | "agents" | "matchups",) | ("agents", _, "use"):
            return True
        case ("matchups", _, "baseline" | "agents") | ("matchups", _, "agents", _):
            return True
        case ("matchups", _, "agents", _, _, "use"):
            return True
    return False


def read_section(
    document: Document, place: KeyPath, data: Any, section: type[SectionType]
) -> tuple[SectionType, set[str]]:
    """Validate a section and report its problems.

    Returns the section, made of only its valid keys, and the names of the invalid keys.
    """
    if not isinstance(data, dict):
        keys = ", ".join(list(section.model_fields)[:3])
        document.report(place, f"expected keys such as {keys}, but found {format_value(data)}")
        return section(), set(section.model_fields)
    valid = {}
    faulty: set[str] = set()

    def validate(key: str, value: Any) -> Any:
        return getattr(section.model_validate({key: value}), key)

    fields = section.model_fields
    for key, value in data.items():
        if key not in fields:
            document.report((*place, key), unknown("key", key, fields))
            faulty.add(nearest(str(key), fields) or "")  # so as not to report it as missing too
        elif check_value(
            document, (*place, key), value, partial(validate, key), fields[key].annotation
        ):
            valid[key] = value
        else:
            faulty.add(key)
    return section.model_validate(valid), faulty - set(valid)


def check_value(
    document: Document, place: KeyPath, value: Any, validate: Callable[[Any], Any], annotation: Any
) -> bool:
    """Validate one value, report any problems, and return whether it is valid."""
    try:
        result = validate(value)
    except ValidationError as error:
        for details in error.errors():
            inside = place_in_data(value, details["loc"][1:])
            name = ".".join(str(part) for part in (place[-1], *inside) if isinstance(part, str))
            document.report((*place, *inside), explain(name, details, annotation))
        return False
    if isinstance(value, bool) and not isinstance(result, bool):
        document.report(place, f"'{place[-1]}' should be a number, not {format_value(value)}.")
        return False
    return True


def place_in_data(value: Any, location: Iterable[str | int]) -> KeyPath:
    """The part of a pydantic error's location that exists in the data, without union tags."""
    place: KeyPath = ()
    for part in location:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, Mapping) and part in value):
            place, value = (*place, part), value[part]
    return place


def explain(name: str, details: ErrorDetails, annotation: Any) -> str:
    """Reword a pydantic error for the author of a YAML file."""
    kind, given, last = details["type"], details["input"], details["loc"][-1]
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return unknown("key", last, nested_keys(annotation))
    if kind == "missing":
        return f"'{name}' needs the key '{last}'."
    if kind == "value_error":
        return f"'{name}': {details['ctx']['error']}."
    if isinstance(given, str) and re.fullmatch(r"[-+]?[0-9][0-9.]*(,[0-9.]+)+", given):
        return f"'{name}': {comma_problem(given)}"
    rule = re.sub(r"^(Input|List|Tuple) ", "", details["msg"])
    rule = re.sub(r", (unable to|got a).*| after validation.*| or (an )?instance of.*", "", rule)
    rule = rule.replace("valid ", "").replace("a integer", "a whole number")
    rule = rule.replace("tuple", "list").replace("dictionary", "mapping")
    return f"'{name}' {rule}, not {format_value(given)}.{hint_for_none(given)}"


def hint_for_none(text: object) -> str:
    return " For none, write null." if str(text) in ("none", "None") and text is not None else ""


def nested_keys(annotation: Any) -> list[str]:
    own = list(getattr(annotation, "__pydantic_fields__", ()))
    return own + [key for part in get_args(annotation) for key in nested_keys(part)]


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    return f"unknown {kind} '{name}'. {hint_for_none(name).strip() or suggest(str(name), known)}"


def format_value(value: object) -> str:
    """Format a value briefly for a message."""
    if value is None:
        return "nothing"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
