"""Whether what passes between an agent and a real environment lies in its space.

A space's own `contains` is too slow for every step, and refuses a float64 or a rounding error.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.agent import Form
from zoo.config.environments import Env
from zoo.spaces import Adapter, Space, adapt_actions, is_continuous, native_form

Convert = Callable[[Any], Any]
Test = Callable[[Any], bool]

ROUNDING = 1e-4  # how far a float may pass a bound, as a share of the bound or of 1
FEW = 32  # entries, up to which a Python loop is quicker than NumPy
# Their bounds are only typical values: a lander can climb and spin without end.
NOMINAL_BOUNDS = "gymnasium.envs.box2d."


def has_true_bounds(env: Env) -> bool:
    return not any(cls.__module__.startswith(NOMINAL_BOUNDS) for cls in type(env.unwrapped).__mro__)


def is_unbounded(space: Space) -> bool:
    return isinstance(space, spaces.Box) and not (space.bounded_below | space.bounded_above).any()


def limits(space: spaces.Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A Box's bounds, flat, with room for rounding."""
    low, high = (bound.astype(np.float64).ravel() for bound in (space.low, space.high))
    if not is_continuous(space):
        return low, high
    room = max(ROUNDING, 4 * float(np.spacing(space.low.dtype.type(1))))
    with np.errstate(over="ignore"):
        return low - room * np.maximum(abs(low), 1), high + room * np.maximum(abs(high), 1)


def between(low: NDArray[Any], high: NDArray[Any]) -> Test:
    """The test of an array against flat bounds. A NaN fails every comparison."""
    size = len(low)
    if size <= FEW:
        bounds = list(zip(range(size), low.tolist(), high.tolist(), strict=True))

        def few_fit(value: Any) -> bool:
            entries = np.asarray(value).ravel().tolist()
            if len(entries) != size:
                return False
            for j, least, most in bounds:  # noqa: SIM110  (a generator takes twice as long)
                if not least <= entries[j] <= most:
                    return False
            return True

        return few_fit

    tightest = low.max(), high.min()
    holds_any_byte = tightest[0] <= 0 and tightest[1] >= 255

    def many_fit(value: Any) -> bool:
        array = np.asarray(value)
        if array.size != size:
            return False
        if holds_any_byte and array.dtype == np.uint8:
            return True
        if tightest[0] <= array.min() and array.max() <= tightest[1]:
            return True
        return bool(((low <= array.ravel()) & (array.ravel() <= high)).all())

    return many_fit


def membership(space: Space, bounded: bool = True) -> Test:
    """Unless `bounded`, a Box holds any numbers of its size. The test may raise on a wrong type."""
    if isinstance(space, spaces.Discrete):
        values = range(int(space.start), int(space.start + space.n))
        return lambda value: (value if type(value) is int else np.asarray(value).item()) in values
    if isinstance(space, spaces.Box):
        anything = np.broadcast_to(np.inf, space.low.size)
        return between(*limits(space)) if bounded else between(-anything, anything)
    if isinstance(space, spaces.MultiBinary):
        return between(np.zeros(math.prod(space.shape)), np.ones(math.prod(space.shape)))
    if isinstance(space, spaces.MultiDiscrete):
        return between(space.start.ravel(), (space.start + (space.nvec - 1)).ravel())
    if isinstance(space, spaces.Tuple):
        tests = [membership(part, bounded) for part in space]
        return lambda value: all(test(v) for test, v in zip(tests, value, strict=True))
    if isinstance(space, spaces.Dict):
        named = {key: membership(part, bounded) for key, part in space.items()}
        return lambda value: all(test(value[key]) for key, test in named.items())
    if type(space).contains is spaces.Space.contains:  # a custom space that does not say
        return lambda value: not holds_nan(value)
    return lambda value: space.contains(value) and not holds_nan(value)


def holds_nan(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(holds_nan, value.values() if isinstance(value, Mapping) else value))
    floating = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
    return (floating or isinstance(value, float)) and bool(np.isnan(value).any())


def abridged(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 150 else f"{text[:147]}..."


def guard(space: Space, test: Test, convert: Convert, subject: str) -> Convert:
    def checked(value: Any) -> Any:
        try:
            fits = test(value)
        except (TypeError, ValueError, LookupError):
            fits = False
        if fits:
            return convert(value)
        if holds_nan(value):
            raise ValueError(f"{subject} with a NaN: {abridged(value)}")
        where = f"{abridged(value)} is not in {abridged(space)}"
        raise ValueError(f"{subject} outside its space: {where}")

    return checked


def judge(space: Space, bounded: bool, convert: Convert = lambda value: value) -> Convert:
    """`convert`, for observations that lie in `space`. It raises on any other."""
    return guard(space, membership(space, bounded), convert, "the environment gave an observation")


def observer(space: Space, adapter: Adapter, bounded: bool = True) -> Convert:
    """What takes an observation to the agent."""
    if adapter.form is Form.INDEX:
        return adapter.convert  # which checks it
    return judge(space, bounded, adapter.convert)


def actor(space: Space, adapter: Adapter) -> Convert:
    """What takes an action to the environment. A raw one is treated as its twin would treat it."""
    if adapter.form is not Form.RAW:
        return adapter.convert  # which checks it
    if native_form(space) is Form.INDEX or is_continuous(space):
        return adapt_actions(space, [Form.INDEX, Form.VECTOR]).convert
    return guard(space, membership(space), adapter.convert, "the agent chose an action")
