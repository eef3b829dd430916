"""Pickles objects from a script or a notebook for workers, and hashes them for runs' keys."""

import dis
import functools
import hashlib
import io
import linecache
import pickle
import pkgutil
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import gymnasium

from zoo.interface.decorators import compiled, is_compiled

# Class attributes that a digest ignores: Python adds them, or they change with comments and with
# the class's position in a notebook.
IGNORED_ATTRIBUTES = {
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
    "_abc_impl",
}
# Objects that are pickled by name. `from random import choice` refers to the global generator, and
# a copy of that generator would never be seeded.
SINGLETONS = {
    id(pkgutil.resolve_name(name)): name
    for name in ("random:random.__self__", "numpy.random:random.__self__", "dataclasses:MISSING")
}
CACHED_FUNCTION: Any = type(functools.cache(len))


@dataclass(frozen=True)
class PackedObject:
    """A pickled object, with what a run's key needs to know about it."""

    title: str  # its name in messages
    content: bytes
    digest: str  # unaffected by comments, docstrings and restarting the notebook
    imports: frozenset[str]  # the modules that it refers to
    has_code: bool  # whether it holds functions or classes that cannot be imported

    def open(self) -> Any:
        value, functions, sources = pickle.loads(self.content)
        linecache.cache.update(sources)
        for function, names in functions:
            function.__globals__.update(names)
            if is_compiled(function):
                compiled(function)
        return value


def forget_classes() -> None:
    """Clear cloudpickle's cache of classes, so that no run gets a class that another has modified.

    cloudpickle has no public way to do this, so pyproject.toml bounds its version and a test guards
    this line.
    """
    cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()


def pack(value: Any, title: str) -> PackedObject:
    described = io.BytesIO()
    digester = DigestPickler(described)
    digester.dump(value)
    functions = [each for each in digester.definitions.values() if isinstance(each, FunctionType)]
    files = {function.__code__.co_filename for function in functions}
    sources = {file: (0, None, linecache.getlines(file), file) for file in files}
    content = io.BytesIO()
    ObjectPickler(content).dump((value, [(f, annotation_globals(f)) for f in functions], sources))
    digest = hashlib.sha256(described.getvalue()).hexdigest()
    return PackedObject(
        title, content.getvalue(), digest, frozenset(digester.imports), bool(digester.definitions)
    )


class ObjectUnpickler(pickle.Unpickler):
    def persistent_load(self, module: str) -> Any:
        return import_module(module).value


def unpack(packed: bytes) -> Any:
    """Load a pickle that refers to packed objects by the names of their modules."""
    return ObjectUnpickler(io.BytesIO(packed)).load()


def annotation_globals(function: FunctionType) -> dict[str, Any]:
    """The globals that a function's string annotations name, which cloudpickle would leave out."""
    quoted = " ".join(text for text in function.__annotations__.values() if isinstance(text, str))
    return subset(function.__globals__, re.findall(r"\w+", quoted))


def subset(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


class ObjectPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Extends cloudpickle to some objects, common in notebooks, that it pickles wrongly."""

    def reducer_override(self, value: Any) -> Any:
        if id(value) in SINGLETONS:
            return pkgutil.resolve_name, (SINGLETONS[id(value)],)
        if isinstance(value, functools.cached_property):  # its lock cannot be pickled
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, CACHED_FUNCTION) and not is_importable(value):
            return with_lru_cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def with_lru_cache(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class DigestPickler(ObjectPickler):
    """Writes a pickle for hashing, not for loading: equal code and data give equal bytes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.imports: set[str] = set()
        self.definitions: dict[int, type | FunctionType] = {}  # by id: what cannot be imported

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # pickle's memo would tell equal strings apart by identity
            return value.encode(errors="replace")
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self.imports.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            return self.describe_code(value)
        if not isinstance(value, type | FunctionType):
            return stable_description(value)
        if is_importable(value):
            self.imports.add(value.__module__)
            return [value.__module__, value.__qualname__]
        if id(value) in self.definitions:
            return [list(self.definitions).index(id(value))]
        self.definitions[id(value)] = value
        if isinstance(value, type):
            own = {
                name: member
                for name, member in vars(value).items()
                if name not in IGNORED_ATTRIBUTES
            }
            return [value.__name__, value.__bases__, own]
        return [
            *(value.__code__, value.__defaults__, value.__kwdefaults__, value.__annotations__),
            *(vars(value), value.__closure__, annotation_globals(value)),
            subset(value.__globals__, list(globals_read(value.__code__))),
        ]

    def describe_code(self, code: CodeType) -> list[Any]:
        """What a code object does, without its line numbers, file name and docstring."""
        ops = [op for op in dis.get_instructions(code) if op.opname != "NOP"]
        module = ""
        for op in ops:
            if op.opname == "IMPORT_NAME":
                self.imports.add(module := op.argval)
            elif op.opname == "IMPORT_FROM":
                self.imports.add(f"{module}.{op.argval}")
        signature = [code.co_argcount, code.co_kwonlyargcount, code.co_varnames]
        program = [[op.opname, op.argval] for op in ops]
        for described, op in zip(program, ops, strict=True):
            if op.opcode in dis.hasconst:  # Python 3.11 has no `argval` for a call's keywords
                described[1] = code.co_consts[op.arg or 0]
        return [signature, code.co_exceptiontable, program]


def stable_description(value: Any) -> list[Any] | None:
    """A stable description of an object whose pickle varies between processes or uses, or None."""
    if isinstance(value, TypeVar):
        return [value.__name__]
    if isinstance(value, gymnasium.Space):
        return [type(value), {**vars(value), "_np_random": None}]
    if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
        numbers = value.detach().cpu().to_dense()
        exact = numbers.double() if numbers.is_floating_point() else numbers
        return [type(value), str(value.dtype), value.requires_grad, exact.numpy()]
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return [value.py_func, value.targetoptions]
    return None


def globals_read(code: CodeType) -> Iterator[str]:
    for op in dis.get_instructions(code):
        if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield op.argval
        elif isinstance(op.argval, CodeType):
            yield from globals_read(op.argval)


def is_importable(value: Any) -> bool:
    if value.__module__ == "builtins":
        return True
    try:
        found = attrgetter(value.__qualname__)(sys.modules[value.__module__])
    except (AttributeError, KeyError):
        return False
    return found is value and value.__module__ != "__main__"
