"""Copies and stores what wrappers have learned, such as a running mean that a policy needs."""

import io
import pickle
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from zoo.environments.budget_counting import HostWrapper
from zoo.environments.making import HARMLESS, Env, layers
from zoo.environments.score_from_info import ReadScore

Key = tuple[int, str]  # a layer's depth from the outside, and one of its attributes
# A pickle, and the objects that it refers to but does not copy, by id.
Saved = tuple[bytes, dict[int, Any]]

PREFIX = "wrappers/"  # marks the wrappers' arrays among those of a stored policy
GYMNASIUM_ATTRIBUTES = {"env", "_action_space", "_observation_space", "_metadata", "_cached_spec"}
MAX_DEPTH = 4  # of nested objects that are changed in place
MAX_STORED_DEPTH = 3  # of nested objects, dicts and lists whose numbers are stored with a policy
MAX_STORED_ITEMS = 1_000  # a longer dict or list is a log or a table of counts
DATA = (int, float, str, bytes, list, tuple, dict, set, np.ndarray, np.generic, type(None))


def can_learn(layer: Env) -> bool:
    """Whether a layer might keep learned state. zoo's and gymnasium.make's wrappers keep none."""
    return not (isinstance(layer, HostWrapper) or type(layer) in (*HARMLESS, TimeLimit))


def freeze(env: Env) -> None:
    """Stop Gymnasium's normalising wrappers from updating their statistics."""
    for layer in layers(env):
        if hasattr(layer, "update_running_mean"):
            layer.update_running_mean = False


class WrapperState:
    """Copies what has changed in a stack of wrappers, since it was built, to a similar stack.

    A value that a constructor set is not copied, as it may be specific to that environment. The
    copy is made by pickling which, unlike a deep copy, also copies state held in a closure.
    """

    def __init__(self, env: Env) -> None:
        self.layers = list(layers(env))
        self.built = self.attributes()
        self.initial = {key: self.pickled(value) for key, value in self.built.items()}
        self.numbers = {k: v for k, v in self.built.items() if isinstance(v, int | float)}
        #: The numbers that were back at their initial values at the end of every episode so far.
        self.per_episode: set[Key] | None = None

    def note_episode_end(self) -> None:
        keys = self.numbers if self.per_episode is None else self.per_episode
        now = {(depth, name): vars(self.layers[depth]).get(name) for depth, name in keys}
        first = self.numbers
        self.per_episode = {
            k for k, v in now.items() if type(v) is type(first[k]) and v == first[k]
        }

    def attributes(self) -> dict[Key, Any]:
        return {
            (depth, name): value
            for depth, layer in enumerate(self.layers[:-1])
            if can_learn(layer)
            for name, value in vars(layer).items()
            if name not in GYMNASIUM_ATTRIBUTES
        }

    def changes(self) -> dict[Key, Any]:
        return {
            key: value
            for key, value in self.attributes().items()
            if key not in self.initial or self.pickled(value)[0] != self.initial[key][0]
        }

    def save(self) -> Saved:
        changes, class_names = self.changes(), [type(layer).__name__ for layer in self.layers]
        replaced = {key for key, value in changes.items() if value is not self.built.get(key)}
        return self.pickled((class_names, changes, replaced))

    def load(self, saved: Saved, without: Collection[Key] = ()) -> dict[Key, Any]:
        """Go back to the state as built, then apply a saved state. Return the values applied."""
        class_names, changes, replaced = self.unpickle(saved)
        if changes and class_names != [type(layer).__name__ for layer in self.layers]:
            raise ValueError("the scoring environment has different wrappers from the training one")
        for depth, name in self.changes():
            del vars(self.layers[depth])[name]
        missing = self.initial.keys() - self.attributes().keys()
        taken = {key: value for key, value in changes.items() if key not in without}
        values = {key: self.unpickle(self.initial[key]) for key in missing - taken.keys()} | taken
        for key, value in values.items():
            own = None if key in replaced and key in taken else self.built.get(key)
            vars(self.layers[key[0]])[key[1]] = overwritten(own, value, MAX_DEPTH)
        return taken

    def pickled(self, value: Any) -> Saved:
        """Pickle a value. A layer, or an object that the environment holds, becomes a reference.

        `unpickle` resolves such a reference to the object in the same place of its own stack.
        """
        parts = vars(self.layers[-1]).items()
        places: dict[int, Any] = {id(v): name for name, v in parts if not isinstance(v, DATA)}
        places |= {id(layer): (depth,) for depth, layer in enumerate(self.layers)}
        referenced: dict[int, Any] = {}

        class LayerPickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> Any:
                if type(value) in DATA:
                    return None
                if id(value) in places:
                    return places[id(value)]
                if can_be_copied(value, self.dispatch_table):
                    return None
                referenced[id(value)] = value
                return id(value)

        written = io.BytesIO()
        LayerPickler(written).dump(value)
        return written.getvalue(), referenced

    def unpickle(self, saved: Saved) -> Any:
        stack, (content, referenced) = self.layers, saved

        class LayerUnpickler(pickle.Unpickler):
            def persistent_load(self, place: Any) -> Any:
                if isinstance(place, str):
                    return getattr(stack[-1], place, None)
                return stack[place[0]] if isinstance(place, tuple) else referenced[place]

        return LayerUnpickler(io.BytesIO(content)).load()


def overwritten(own: Any, value: Any, depth: int) -> Any:
    """Copy `value` into `own` in place and return `own`, or return `value` if that is impossible.

    Changing it in place matters because the environment may hold the same object.
    """
    if own is value or type(own) is not type(value) or not depth:
        return value
    if isinstance(own, np.ndarray):
        if (own.shape, own.dtype, own.flags.writeable) != (value.shape, value.dtype, True):
            return value
        own[...] = value
    elif isinstance(own, list):
        own[:] = value
    elif isinstance(own, dict):
        content = {key: overwritten(own.get(key), item, depth - 1) for key, item in value.items()}
        own.clear()
        own.update(content)
    elif isinstance(own, FunctionType) and own.__code__ == value.__code__:
        for cell, other in zip(own.__closure__ or (), value.__closure__ or (), strict=True):
            cell.cell_contents = overwritten(cell.cell_contents, other.cell_contents, depth - 1)
    elif isinstance(own, set | deque):
        own.clear()
        own.update(value) if isinstance(own, set) else own.extend(value)
    elif is_python_object(own):
        overwritten(vars(own), vars(value), depth)
    else:
        return value
    return own


def is_python_object(value: Any) -> bool:
    """Whether an object's `__dict__` is all of its state."""
    methods = ("__reduce__", "__reduce_ex__", "__getstate__")
    plain = all(getattr(type(value), name) is getattr(object, name) for name in methods)
    return (
        plain
        and hasattr(value, "__dict__")
        and not (callable(value) or isinstance(value, gymnasium.Env))
    )


def can_be_copied(value: object, reducers: Collection[type]) -> bool:
    """Whether pickling can copy a value. Code, and resources such as locks and files, cannot be."""
    if isinstance(value, FunctionType):
        return "<locals>" in value.__qualname__  # it may have a closure
    if isinstance(value, type | ModuleType | io.IOBase):
        return False
    if type(value) in reducers or isinstance(value, np.ufunc | pickle.PickleBuffer):
        return True
    try:
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except Exception:
        return False
    return True


# The store holds no pickle, so a stored policy gets the wrappers' numbers and arrays.


def places_in(env: Env, base: Env) -> Iterator[tuple[str, Any, Any]]:
    """Yield the stored name, the dict or list, and the key or index of each value in wrappers.

    The matchup's wrappers lie above `base`, and the registration's own wrappers lie beneath it.
    """
    stack = [layer for layer in layers(env) if not isinstance(layer, ReadScore)]
    listed = next((depth for depth, layer in enumerate(stack) if layer is base), len(stack))
    named = {f"{depth}": layer for depth, layer in enumerate(stack[:listed])}
    registered = filter(can_learn, reversed(stack[listed + 1 : -1]))
    named |= {f"registered/{height}": layer for height, layer in enumerate(registered)}
    for label, layer in named.items():
        yield from places_under(f"{PREFIX}{label}/", vars(layer), MAX_STORED_DEPTH)


def places_under(prefix: str, holder: Any, depth: int) -> Iterator[tuple[str, Any, Any]]:
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        name, value = f"{prefix}{key}", holder[key]
        yield name, holder, key
        if not depth or key in GYMNASIUM_ATTRIBUTES:
            continue
        if isinstance(value, dict | list):
            if len(value) <= MAX_STORED_ITEMS:
                yield from places_under(f"{name}.", value, depth - 1)
        elif hasattr(value, "__dict__") and not (
            callable(value) or isinstance(value, gymnasium.Env | gymnasium.Space | ModuleType)
        ):
            yield from places_under(f"{name}.", vars(value), depth - 1)


def is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.number):
        return value.dtype.kind in "iuf"
    return type(value) is float or (type(value) is int and abs(value) < 2**63)


def arrays_of(env: Env, base: Env) -> dict[str, NDArray[Any]]:
    """The wrappers' numbers and arrays, to be stored with a policy."""
    values = ((name, holder[key]) for name, holder, key in places_in(env, base))
    return {name: np.array(value) for name, value in values if is_numeric(value)}


def restore_arrays(env: Env, base: Env, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Put stored numbers back into the wrappers, and freeze the wrappers as scoring does."""
    for name, holder, key in places_in(env, base):
        if name in arrays and (holder[key] is None or is_numeric(holder[key])):
            is_array = arrays[name].ndim or isinstance(holder[key], np.ndarray)
            holder[key] = arrays[name].copy() if is_array else arrays[name].item()
    freeze(env)
