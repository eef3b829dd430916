"""Lowering: a finished Python object becomes, in place, one whose methods are compiled."""

import ctypes
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numba import typeof, types

from zoo.compiler.digest import digest, names_in
from zoo.compiler.dispatch import detach, dispatcher, register_marked_functions
from zoo.compiler.objects import GENERATOR, OWNER, SCALARS, object_type
from zoo.marks import is_compiled, is_interpreted

T = TypeVar("T")
P = ParamSpec("P")

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)


class Lowered:
    """The first base of a lowered object's new class. Its numbers live in the record."""

    _numba_type_: Any
    _plain: type

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self._numba_type_.fields.get(name)
        if kind is not None and kind not in SCALARS:
            if field_type(lower(value)) != kind:
                raise TypeError(f"'{name}' is compiled as {kind}, and can only be another such")
            self._point(name, value)
        else:
            super().__setattr__(name, value)

    def _point(self, name: str, value: Any) -> None:
        """Make `value` the attribute, and the record's field describe it."""
        vars(self)[name] = value
        if isinstance(value, list | tuple):
            vars(self)[name] = tuple(value)  # compiled code would not see a list change
            value = np.array([part._address for part in value], np.intp)
        if isinstance(value, np.ndarray):
            words = (value.ctypes.data, *value.shape, *value.strides)
        elif isinstance(value, np.random.Generator):
            bits: Any = value.bit_generator.ctypes
            pointers = (bits.state, bits.next_uint64, bits.next_uint32, bits.next_double)
            words = tuple(ctypes.cast(pointer, ctypes.c_void_p).value for pointer in pointers)
        else:
            words = (value._address,)
        vars(self)["_kept"][name] = value
        setattr(vars(self)["_record"], name, words)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain object again: the record's pointers would be wrong for it."""
        state = {name: getattr(self, name) for name in [*vars(self), *self._numba_type_.fields]}
        del state["_record"], state["_address"], state["_kept"]
        return object.__new__, (self._plain,), state


def is_lowered(value: object) -> bool:
    return isinstance(value, Lowered)


def lower(value: T, seen: set[int] | None = None) -> T:
    """Lower `value` if it can be, and in any case those of its parts that can be."""
    seen = set() if seen is None else seen
    if id(value) in seen or is_lowered(value):
        return value
    seen.add(id(value))
    if isinstance(value, list | tuple):
        if value and is_compiled(type(value[0])):
            for part in value:
                lower(part, seen)
    elif not callable(value) and hasattr(value, "__dict__"):
        for part in list(vars(value).values()):
            if isinstance(part, list | tuple) or hasattr(type(part), "_zoo_compiled"):
                lower(part, seen)
        if is_compiled(type(value)):
            lower_object(value)
    return value


def lower_object(instance: Any) -> None:
    cls: Any = type(instance)
    used = attributes_used(cls)
    constants = {name: getattr(cls, name) for name in used if name in data_of(cls)}
    values = {**constants, **vars(instance)}
    for name, annotation in annotations_of(cls).items():
        if annotation in (float, "float") and type(values.get(name)) is int:
            values[name] = float(values[name])
    kinds = {name: field_type(value) for name, value in sorted(values.items())}
    if any(kind is None and name in used for name, kind in kinds.items()):
        return  # it holds a plain part

    fields = tuple((name, kind) for name, kind in kinds.items() if kind is not None)
    instance.__class__ = lowered_class(cls, fields)
    record = instance._numba_type_.record()
    setattr(record, OWNER, id(instance))
    vars(instance).update(_record=record, _address=ctypes.addressof(record), _kept={})
    for name, kind in fields:
        if kind in SCALARS:
            setattr(record, name, values[name])
        else:
            instance._point(name, values[name])


def field_type(value: object) -> Any:
    """The type that compiled code would give `value`, or None if it cannot use it."""
    if isinstance(value, Lowered):
        return value._numba_type_
    if isinstance(value, bool | np.bool_):
        return types.boolean
    if isinstance(value, int | np.integer):
        return types.int64 if -(2**63) <= value < 2**63 else None
    if isinstance(value, float | np.floating):
        return types.float32 if isinstance(value, np.float32) else types.float64
    if isinstance(value, np.random.Generator):
        return GENERATOR
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.dtype != np.float16:
        return typeof(value)
    if isinstance(value, list | tuple) and value and isinstance(value[0], Lowered):
        kind = value[0]._numba_type_
        if all(field_type(part) == kind for part in value):
            return types.Array(kind, 1, "C", readonly=True)
    return None


# A local plugin's classes are new for every run, so these caches are bounded.
@functools.lru_cache(256)
def members_of(cls: type) -> dict[str, Any]:
    return {name: inspect.getattr_static(cls, name) for name in dir(cls) if name[:2] != "__"}


@functools.lru_cache(256)
def methods_of(cls: type) -> dict[str, FunctionType]:
    return {
        name: member
        for name, member in members_of(cls).items()
        if isinstance(member, FunctionType) and not is_interpreted(cls, name)
    }


@functools.lru_cache(256)
def data_of(cls: type) -> frozenset[str]:
    """The names of class-level constants."""
    return frozenset(n for n, member in members_of(cls).items() if not hasattr(member, "__get__"))


@functools.lru_cache(256)
def attributes_used(cls: type) -> frozenset[str]:
    return frozenset(name for f in methods_of(cls).values() for name in names_in(f.__code__))


@functools.lru_cache(256)
def annotations_of(cls: type) -> dict[str, Any]:
    return {k: v for base in cls.__mro__[::-1] for k, v in inspect.get_annotations(base).items()}


@functools.lru_cache(256)
def lowered_class(cls: type, fields: tuple[tuple[str, Any], ...]) -> type:
    register_marked_functions()
    methods = methods_of(cls)
    name = f"{cls.__name__}_{digest(cls, list(methods.items()), str(fields))}"
    namespace = {
        "_numba_type_": object_type(name, dict(fields), methods),
        "_plain": cls,
        "__module__": cls.__module__,
        **{method: entry_point(function) for method, function in methods.items()},
        **{field: scalar_property(field) for field, kind in fields if kind in SCALARS},
    }
    return type(cls.__name__, (Lowered, cls), namespace)


def scalar_property(field: str) -> property:
    return property(
        lambda self: getattr(self._record, field),
        lambda self, value: setattr(self._record, field, value),
    )


def entry_point(function: Callable[..., Any]) -> Callable[..., Any]:
    entry = None

    def method(*args: Any, **kwargs: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher(function)
        return detach(entry(*args, **kwargs))

    return method


shared_entry_point = functools.lru_cache(256)(entry_point)


def call(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a `@compiled` function: compiled if every argument allows it, interpreted if not."""
    if all(isinstance(arg, (Lowered, np.ndarray, *NUMBERS)) for arg in args):
        function = shared_entry_point(function)
    return function(*args, **kwargs)
