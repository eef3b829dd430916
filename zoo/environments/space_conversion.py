"""Converts between an environment's spaces and an agent's forms: indices, vectors, images."""

import copy
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.image_conversion import MIN_SIDE, image_axes, image_converter
from zoo.interface.agent import Form
from zoo.interface.errors import Unsuitable

Space = spaces.Space[Any]

INTEGERS = (int, np.integer)
MAX_SIZE = 2**24  # values of an index, or entries of a vector
NAN_ACTION = "the agent chose an action with a NaN"


@dataclass(frozen=True)
class Adapter:
    """`convert` converts an observation for the agent, or an action for the environment."""

    form: Form
    space: Space  # as the agent sees it
    convert: Callable[[Any], Any]
    changes_nothing: bool


def adapt_observations(space: Space, forms: Sequence[Form]) -> Adapter:
    form = choose(space, forms, "observations", flattens(space))
    if form is Form.INDEX:
        return Adapter(
            form, spaces.Discrete(size(space)), indexer(space), native_form(space) is form
        )
    if form is Form.VECTOR:
        flat = flat_box(space)
        return Adapter(
            form, flat, partial(to_vector, space, flat.shape), native_form(space) is form
        )
    if form is Form.IMAGE:
        return Adapter(form, *image_converter(space), False)
    return Adapter(form, space, copied, True)


def adapt_actions(space: Space, forms: Sequence[Form]) -> Adapter:
    form = choose(space, forms, "actions", is_continuous(space))
    if form is Form.INDEX:
        n = size(space)
        return Adapter(form, spaces.Discrete(n), unindexer(space, n), native_form(space) is form)
    if form is Form.VECTOR:
        return Adapter(form, flat_box(space), partial(from_vector, space), False)
    return Adapter(form, space, copied, True)


def choose(space: Space, forms: Sequence[Form], role: str, can_be_vector: bool) -> Form:
    """An index for a Discrete space if that is accepted, and otherwise the first form that fits."""
    fits = {Form.INDEX: 0 < size(space) <= MAX_SIZE, Form.VECTOR: can_be_vector, Form.RAW: True}
    fits[Form.IMAGE] = role == "observations" and image_axes(space) is not None
    possible = [form for form in forms if fits[form]]
    if possible:
        discrete = isinstance(space, spaces.Discrete) and Form.INDEX in possible
        return Form.INDEX if discrete else possible[0]
    vector = "continuous" if role == "actions" else "fixed-size"
    image = f"image (uint8, at least {MIN_SIDE}×{MIN_SIDE})"
    words = {Form.INDEX: "finite", Form.VECTOR: vector, Form.IMAGE: image}
    needs = " or ".join(words[form] for form in forms)
    too_many = f", with more than {MAX_SIZE:,} values" if size(space) > MAX_SIZE else ""
    raise Unsuitable(f"it needs {needs} {role}, and these are {describe(space)}{too_many}")


def describe(space: Space) -> str:
    if isinstance(space, spaces.Box):
        kind = "continuous" if is_continuous(space) else "integers"
        return f"{kind} (a Box of shape {space.shape})"
    text = " ".join(str(space).split())
    return text if len(text) <= 80 else f"a {type(space).__name__}"


def native_form(space: Space) -> Form:
    """The form that a space is in already."""
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return Form.INDEX
    if isinstance(space, spaces.Box) and len(space.shape) == 1 and space.dtype == np.float32:
        return Form.VECTOR
    return Form.RAW


def copied(value: Any) -> Any:
    """A copy, since environments reuse their arrays, and some change the action they get."""
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)


def parts_of(space: Space) -> list[Space] | None:
    """A Tuple's or Dict's spaces in order, or None for any other space."""
    if isinstance(space, spaces.Tuple):
        return list(space.spaces)
    return list(space.values()) if isinstance(space, spaces.Dict) else None


def is_continuous(space: Space) -> bool:
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)


def flattens(space: Space) -> bool:
    try:
        return space.is_np_flattenable and spaces.flatdim(space) <= MAX_SIZE
    except NotImplementedError:  # a custom space that cannot be flattened
        return False


def flat_box(space: Space) -> spaces.Box:
    flat: Any = spaces.flatten_space(space)
    with np.errstate(over="ignore"):  # bounds beyond float32 are as good as infinite
        return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))


def to_vector(space: Space, shape: tuple[int, ...], observation: Any) -> NDArray[np.float32]:
    flat = observation if isinstance(space, spaces.Box) else spaces.flatten(space, observation)
    vector = np.array(flat, np.float32, order="C")  # a copy: environments reuse their buffers
    return vector if vector.shape == shape else vector.reshape(shape)


def from_vector(space: Any, action: Any) -> NDArray[Any]:
    vector = np.asarray(action)
    if vector.size != space.low.size or vector.dtype.kind not in "biuf":
        raise ValueError(f"the agent chose an action of the wrong size or type: {action!r}")
    if math.isnan(vector.max()):
        raise ValueError(NAN_ACTION)
    clipped = np.minimum(np.maximum(vector.reshape(space.shape), space.low), space.high)
    return np.asarray(clipped, space.dtype)


# A value of a finite space is indexed like a number: each element is a digit with its own base,
# and the first is the most significant.


def digit_ranges(space: Space) -> list[range] | None:
    """The values that each of a space's digits can take, or None if the space is not finite."""
    if isinstance(space, spaces.Discrete):
        return [range(int(space.start), int(space.start) + int(space.n))]
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        lows, sizes = space.start.ravel().tolist(), space.nvec.ravel().tolist()
        return [range(low, low + n) for low, n in zip(lows, sizes, strict=True)]
    if isinstance(space, spaces.Box) and not is_continuous(space) and space.is_bounded():
        lows, highs = space.low.ravel().tolist(), space.high.ravel().tolist()
        return [range(low, high + 1) for low, high in zip(lows, highs, strict=True)]
    if (parts := parts_of(space)) is not None:
        nested = [digit_ranges(part) for part in parts]
        return None if None in nested else [digit for part in nested for digit in part or ()]
    return None


def size(space: Space) -> int:
    """How many values a space has, up to MAX_SIZE + 1; 0 if it is not finite."""
    ranges = digit_ranges(space)
    total = int(ranges is not None)
    for values in ranges or ():
        total = min(total * (values.stop - values.start), MAX_SIZE + 1)
    return total


def to_digits(space: Space, value: Any) -> list[int]:
    if isinstance(space, spaces.Tuple):
        return [d for part, v in zip(space, value, strict=True) for d in to_digits(part, v)]
    if isinstance(space, spaces.Dict):
        return [d for key, part in space.spaces.items() for d in to_digits(part, value[key])]
    return np.asarray(value).ravel().tolist()  # type: ignore[no-any-return]


def from_digits(space: Space, digits: Iterator[int]) -> Any:
    if isinstance(space, spaces.Tuple):
        return tuple(from_digits(part, digits) for part in space.spaces)
    if isinstance(space, spaces.Dict):
        return {key: from_digits(part, digits) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Discrete):
        return next(digits)
    shape = space.shape or ()
    return np.fromiter(digits, space.dtype, math.prod(shape)).reshape(shape)


def indexer(space: Space) -> Callable[[Any], int]:
    ranges = digit_ranges(space) or []
    simple = isinstance(space, spaces.Discrete)

    def to_index(observation: Any) -> int:
        if simple and isinstance(observation, INTEGERS) and int(observation) in ranges[0]:
            return int(observation) - ranges[0].start
        index = 0
        for digit, values in zip(to_digits(space, observation), ranges, strict=True):
            index = index * len(values) + values.index(digit)
        return index

    return to_index


def action_index(action: Any, n: int) -> int:
    """An agent's action as a plain int below `n`."""
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < n:
        raise ValueError(f"the action {action!r} is not an integer from 0 to {n - 1}")
    return index


def unindexer(space: Space, n: int) -> Callable[[Any], Any]:
    if native_form(space) is Form.INDEX:
        return lambda action: action_index(action, n)
    ranges = digit_ranges(space) or []

    def from_index(action: Any) -> Any:
        index, digits = action_index(action, n), []
        for values in reversed(ranges):
            index, digit = divmod(index, len(values))
            digits.append(values[digit])
        return from_digits(space, reversed(digits))

    return from_index
