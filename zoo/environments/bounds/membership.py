"""Whether a value lies in a space.

A space's own `contains` is too slow for every step, and refuses a float64 or a rounding error.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.environments.space_conversion import Space, is_continuous

Test = Callable[[Any], bool]

ROUNDING = 1e-4  # how far a float may pass a bound, as a share of the bound or of 1
FEW = 32  # entries, up to which a Python loop is quicker than NumPy


def limits(space: spaces.Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A Box's bounds, flat, with room for rounding."""
    low, high = (bound.astype(np.float64).ravel() for bound in (space.low, space.high))
    if not is_continuous(space):
        return low, high
    room = max(ROUNDING, 4 * float(np.spacing(space.low.dtype.type(1))))
    with np.errstate(over="ignore"):
        return low - room * np.maximum(abs(low), 1), high + room * np.maximum(abs(high), 1)


def range_test(low: NDArray[Any], high: NDArray[Any]) -> Test:
    """A test of whether an array lies between flat bounds. A NaN fails every comparison."""
    size = len(low)
    if size <= FEW:
        bounds = list(zip(range(size), low.tolist(), high.tolist(), strict=True))

        def few_fit(value: Any) -> bool:
            entries = np.asarray(value).ravel().tolist()
            if len(entries) != size:
                return False
            for j, lower, upper in bounds:  # noqa: SIM110  (a generator takes twice as long)
                if not lower <= entries[j] <= upper:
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


def membership_test(space: Space, bounded: bool = True) -> Test:
    """Unless `bounded`, a Box's bounds are ignored. The test may raise on a wrong type."""
    if isinstance(space, spaces.Discrete):
        values = range(int(space.start), int(space.start + space.n))
        return lambda value: (value if type(value) is int else np.asarray(value).item()) in values
    if isinstance(space, spaces.Box):
        anything = np.broadcast_to(np.inf, space.low.size)
        return range_test(*limits(space)) if bounded else range_test(-anything, anything)
    if isinstance(space, spaces.MultiBinary):
        return range_test(np.zeros(math.prod(space.shape)), np.ones(math.prod(space.shape)))
    if isinstance(space, spaces.MultiDiscrete):
        return range_test(space.start.ravel(), (space.start + (space.nvec - 1)).ravel())
    if isinstance(space, spaces.Tuple):
        tests = [membership_test(part, bounded) for part in space]
        return lambda value: all(test(v) for test, v in zip(tests, value, strict=True))
    if isinstance(space, spaces.Dict):
        named = {key: membership_test(part, bounded) for key, part in space.items()}
        return lambda value: all(test(value[key]) for key, test in named.items())
    if type(space).contains is spaces.Space.contains:  # a custom space with no `contains`
        return lambda value: not holds_nan(value)
    return lambda value: space.contains(value) and not holds_nan(value)


def holds_nan(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(holds_nan, value.values() if isinstance(value, Mapping) else value))
    floating = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
    return (floating or isinstance(value, float)) and bool(np.isnan(value).any())


def passes(test: Test, value: Any) -> bool:
    try:
        return test(value)
    except (TypeError, ValueError, LookupError):
        return False


def passed_bounds(space: Space, value: Any, name: str = "observation") -> Iterator[str]:
    """A sentence for each element that lies outside its Box."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from passed_bounds(part, value[key], f"{name}[{key!r}]")
    elif isinstance(space, spaces.Box):
        flat, (low, high) = np.ravel(value), limits(space)
        for j in np.flatnonzero((flat < low) | (flat > high)):
            side, bounds = ("below", space.low) if flat[j] < low[j] else ("above", space.high)
            index = str([int(i) for i in np.unravel_index(j, space.shape)]) if space.shape else ""
            yield f"{name}{index} went {side} its bound of {bounds.flat[j]:g}"
