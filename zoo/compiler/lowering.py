"""Lowering: a finished Python object becomes, in place, one whose methods are compiled."""

import collections
import contextlib
import contextvars
import ctypes
import functools
import inspect
import math
import operator
import typing
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, NoneType
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from zoo.compiler.attribute_types import NumberTypes, number_types
from zoo.compiler.digest import digest, names_in
from zoo.compiler.dispatch import entry_point, register_marked_functions, shared_entry_point
from zoo.compiler.extensions import forget_compiled_helpers
from zoo.compiler.generators import GENERATOR, words_of
from zoo.compiler.objects import SCALARS, known_types, object_type
from zoo.compiler.ownership import is_ours
from zoo.compiler.pcg64 import generator_type
from zoo.interface.agent import Agent
from zoo.interface.decorators import FixedWidth, is_compiled, is_interpreted
from zoo.interface.gauges import Gauge

T = TypeVar("T")
P = ParamSpec("P")

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)
SEQUENCES = (list, tuple)
SIMPLE = {bool: types.boolean, np.bool_: types.boolean, float: types.float64}
NARROW = 8  # a larger `FixedWidth` gains little as a constant, so those share one compilation

array_types: dict[tuple[Any, ...], Any] = {}
keeping_plain = contextvars.ContextVar("keeping_plain", default=False)


class Lowered:
    """The first base of a lowered object's new class. Its numbers live in the record."""

    _numba_type_: Any
    _plain: type
    _record: Any
    _address: int
    _scalars: frozenset[str]  # the fields that the record holds
    _pointers: tuple[str, ...]  # and those that it only describes

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._scalars:
            setattr(self._record, name, value)
            if self._numba_type_.python_types:  # which only a checked class has
                self._require_held(name, value)
        elif name in self._pointers:
            kind = self._numba_type_.fields[name]
            any_generator = kind == GENERATOR and isinstance(value, np.random.Generator)
            if field_type(lower(value)) != kind and not any_generator:
                raise TypeError(f"'{name}' is compiled as {kind}, and can only be another such")
            if (width := self._numba_type_.widths.get(name)) and value.shape[-1] != width:
                raise TypeError(f"'{name}' is compiled with a last dimension of {width}")
            self._point(name, value)
        else:
            super().__setattr__(name, value)

    def _require_held(self, name: str, value: Any) -> None:
        """The record wraps or rounds a number that does not fit."""
        held = getattr(self._record, name)
        if held != value and not math.isnan(held):
            kind = self._numba_type_.fields[name]
            raise ValueError(f"'{name}' starts as {kind}, which cannot hold {value!r} exactly")

    def _point(self, name: str, value: Any) -> None:
        """Make `value` the attribute, and the record's field describe it."""
        attributes = vars(self)
        attributes[name] = value
        if isinstance(value, SEQUENCES):
            attributes[name] = tuple(value)  # compiled code would not see a list change
            value = np.array([part._address for part in value], np.intp)
        if isinstance(value, np.ndarray):
            words = (value.ctypes.data, *value.shape, *value.strides)
        elif isinstance(value, Lowered):
            words = (value._address,)
        else:
            words = () if value is None else words_of(value)
        attributes["_kept"][name] = value
        setattr(attributes["_record"], name, words)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain object again: the record's pointers would be wrong for it."""
        state = {name: getattr(self, name) for name in [*vars(self), *self._numba_type_.fields]}
        del state["_record"], state["_address"], state["_kept"]
        return object.__new__, (self._plain,), state


ARGUMENTS = (Lowered, np.ndarray, *NUMBERS)  # what compiled code can be given


def is_lowered(value: object) -> bool:
    return isinstance(value, Lowered)


@contextlib.contextmanager
def plain_agents() -> Iterator[None]:
    """In this block agents and the user's classes stay in Python. Our parts are still lowered."""
    token = keeping_plain.set(True)
    try:
        yield
    finally:
        keeping_plain.reset(token)


def lower(value: T, seen: set[int] | None = None) -> T:
    """Lower `value` if it can be, and in any case those of its parts that can be."""
    seen = set() if seen is None else seen
    if isinstance(value, Lowered) or id(value) in seen:
        return value
    seen.add(id(value))
    if isinstance(value, SEQUENCES):
        if value and is_compiled(type(value[0])):
            for part in value:
                lower(part, seen)
    elif not callable(value) and hasattr(value, "__dict__"):
        for part in list(vars(value).values()):
            # Plain code's own gauge stays plain, and so takes a tensor as well as a number.
            if is_compiled(type(value)) if type(part) is Gauge else may_hold_code(part.__class__):
                lower(part, seen)
        if is_compiled(type(value)):
            lower_object(value)
    return value


def lower_object(instance: Any) -> None:
    cls: Any = type(instance)
    values = {name: getattr(cls, name) for name in constants_of(cls)} | vars(instance)
    for name in floats_of(cls):
        if type(values.get(name)) is int:
            values[name] = float(values[name])
    if keeping_plain.get() and (isinstance(instance, Agent) or has_checked_methods(cls)):
        return
    absent = {name for name in optional_parts_of(cls) if values.get(name) is None}
    names = tuple(values)
    kinds = tuple(types.none if name in absent else field_type(values[name]) for name in names)
    all_widths = ((name, values[name].shape[-1]) for name in fixed_widths_of(cls))
    widths = tuple((name, width) for name, width in all_widths if width <= NARROW)
    if has_checked_methods(cls):  # whose globals may have changed since its last object
        register_marked_functions()
        methods = tuple(methods_of(cls).values())
        lowered = lowered_class(
            cls, names, kinds, widths, number_types(values, methods), digest(*methods)
        )
    else:
        lowered = lowered_class(cls, names, kinds, widths)
    if lowered is None:
        return

    instance.__class__ = lowered
    record = lowered._numba_type_.record(id(instance))
    vars(instance).update(_record=record, _address=ctypes.addressof(record), _kept={})
    for name in lowered._scalars:
        setattr(record, name, values[name])
    for name in lowered._pointers:
        instance._point(name, values[name])


def field_type(value: object) -> Any:
    """The type that compiled code would give `value`, or None if it cannot use it."""
    if type(value) in SIMPLE:
        return SIMPLE[type(value)]
    if type(value) is np.ndarray:
        return array_type(value)
    if isinstance(value, Lowered):
        return value._numba_type_
    if isinstance(value, (int, np.integer)):
        return types.int64 if -(2**63) <= value < 2**63 else None
    if isinstance(value, float | np.floating):
        return types.float32 if isinstance(value, np.float32) else types.float64
    if isinstance(value, np.random.Generator):
        return generator_type(value)
    if isinstance(value, SEQUENCES) and value and isinstance(value[0], Lowered):
        kind = value[0]._numba_type_
        if all(field_type(part) == kind for part in value):
            return types.Array(kind, 1, "C", readonly=True)
    return None


def array_type(array: NDArray[Any]) -> Any:
    """Remembered, because `typeof` would be most of the cost of lowering."""
    key = (array.dtype, array.ndim, array.flags.num)
    if key not in array_types:
        usable = array.dtype.kind in "biuf" and array.dtype != np.float16
        array_types[key] = typeof(array) if usable else None
    return array_types[key]


# A local plugin's classes are new for every run, so these caches are bounded.
@functools.lru_cache(256)
def may_hold_code(cls: type) -> bool:
    return issubclass(cls, SEQUENCES) or hasattr(cls, "_zoo_compiled")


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
def has_checked_methods(cls: type) -> bool:
    return not all(map(is_ours, methods_of(cls).values()))


@functools.lru_cache(256)
def attributes_used(cls: type) -> frozenset[str]:
    return frozenset(name for f in methods_of(cls).values() for name in names_in(f.__code__))


@functools.lru_cache(256)
def constants_of(cls: type) -> list[str]:
    """The names of the class-level constants that methods use."""
    used = attributes_used(cls)
    return [
        n for n, member in members_of(cls).items() if n in used and not hasattr(member, "__get__")
    ]


@functools.lru_cache(256)
def floats_of(cls: type) -> list[str]:
    """The attributes that are annotated as floats."""
    return [name for name, kind in annotations_of(cls.__mro__).items() if kind in (float, "float")]


@functools.lru_cache(256)
def optional_parts_of(cls: type) -> list[str]:
    """The attributes that are annotated as `Part | None`, where `Part` is a compiled class.

    Only zoo's own classes count. A user's class may make such a part later, so it runs in Python.
    """
    annotations = annotations_of(filter(is_ours, cls.__mro__))
    unions = {name: typing.get_args(kind) for name, kind in annotations.items()}
    return [n for n, kinds in unions.items() if NoneType in kinds and any(map(is_compiled, kinds))]


@functools.lru_cache(256)
def fixed_widths_of(cls: type) -> list[str]:
    """The attributes that are annotated as `FixedWidth`."""
    return [name for name, kind in annotations_of(cls.__mro__).items() if kind is FixedWidth]


def annotations_of(bases: Iterable[type]) -> dict[str, Any]:
    """Where several of these classes annotate a name, the first counts."""
    return dict(collections.ChainMap(*map(inspect.get_annotations, bases)))


@functools.lru_cache(256)
def lowered_class(
    cls: type,
    names: tuple[str, ...],
    kinds: tuple[Any, ...],
    widths: tuple[tuple[str, int], ...],
    python_types: NumberTypes = (),
    code_digest: str = "",
) -> Any:
    """The class for objects with such attributes, or None if their methods use a plain one."""
    fields = {
        name: kind for name, kind in sorted(zip(names, kinds, strict=True)) if kind is not None
    }
    if attributes_used(cls).intersection(names) - fields.keys():
        return None
    register_marked_functions()
    methods = methods_of(cls)
    facts = (list(methods), *methods.values(), str(fields), widths, python_types)
    name = f"{cls.__name__}_{digest(cls, *facts)}"
    if code_digest and name not in known_types:
        forget_compiled_helpers()
    scalars = frozenset(field for field, kind in fields.items() if kind in SCALARS)
    namespace = {
        "_numba_type_": object_type(name, fields, dict(widths), methods, python_types),
        "_plain": cls,
        "_scalars": scalars,
        "_pointers": tuple(field for field in fields if field not in scalars),
        "__module__": cls.__module__,
        **{method: entry_point(function) for method, function in methods.items()},
        **{field: property(operator.attrgetter(f"_record.{field}")) for field in scalars},
    }
    return type(cls.__name__, (Lowered, cls), namespace)


def call(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a `@compiled` function: compiled if every argument allows it, interpreted if not."""
    for argument in args:
        if not isinstance(argument, ARGUMENTS):
            return function(*args, **kwargs)
    compiled: Callable[P, T] = shared_entry_point(function)
    return compiled(*args, **kwargs)
