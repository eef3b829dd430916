"""Python objects from a script or a notebook, packed for workers and digested for keys."""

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

# What Python adds to a class, or what changes with comments and with the place of its cell.
INCIDENTAL = {
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
    "_abc_impl",
}
# A copy of a global generator, as `from random import choice` holds, would never be seeded.
SINGLETONS = {
    id(pkgutil.resolve_name(name)): name
    for name in ("random:random.__self__", "numpy.random:random.__self__", "dataclasses:MISSING")
}
CACHED: Any = type(functools.cache(len))


@dataclass(frozen=True)
class PackedObject:
    title: str
    content: bytes
    digest: str  # which comments, docstrings and restarting the notebook do not change
    imports: frozenset[str]  # the modules that it refers to
    has_code: bool  # whether it holds functions or classes that no module could supply

    def open(self) -> Any:
        value, functions, sources = pickle.loads(self.content)
        linecache.cache.update(sources)
        for function, names in functions:
            function.__globals__.update(names)
            if is_compiled(function):
                compiled(function)
        return value


def forget_classes() -> None:
    """Or else cloudpickle would give a run the class object that the last run has changed.

    It has no public way to do this, so pyproject.toml bounds its version and a test guards it.
    """
    cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()


def pack(value: Any, title: str) -> PackedObject:
    written = io.BytesIO()
    describer = Describer(written)
    describer.dump(value)
    functions = [each for each in describer.inside.values() if isinstance(each, FunctionType)]
    files = {function.__code__.co_filename for function in functions}
    sources = {file: (0, None, linecache.getlines(file), file) for file in files}
    content = io.BytesIO()
    Packer(content).dump((value, [(f, annotated_with(f)) for f in functions], sources))
    digest = hashlib.sha256(written.getvalue()).hexdigest()
    return PackedObject(
        title, content.getvalue(), digest, frozenset(describer.imports), bool(describer.inside)
    )


class Unpacker(pickle.Unpickler):
    def persistent_load(self, module: str) -> Any:
        return import_module(module).value


def unpack(packed: bytes) -> Any:
    """Open a pickle that refers to packed objects by the names of their modules."""
    return Unpacker(io.BytesIO(packed)).load()


def annotated_with(function: FunctionType) -> dict[str, Any]:
    """The globals that its quoted annotations name, which cloudpickle would leave behind."""
    quoted = " ".join(text for text in function.__annotations__.values() if isinstance(text, str))
    return among(function.__globals__, re.findall(r"\w+", quoted))


def among(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Mends what cloudpickle gets wrong about things that notebooks commonly hold."""

    def reducer_override(self, value: Any) -> Any:
        if id(value) in SINGLETONS:
            return pkgutil.resolve_name, (SINGLETONS[id(value)],)
        if isinstance(value, functools.cached_property):  # its lock cannot be pickled
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, CACHED) and not is_importable(value):
            return cached_again, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def cached_again(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class Describer(Packer):
    """Writes a pickle that is only good for hashing: equal code and data give equal bytes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.imports: set[str] = set()
        self.inside: dict[int, type | FunctionType] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # or it would matter which equal strings are one object
            return value.encode(errors="replace")
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self.imports.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            return self.code_facts(value)
        if not isinstance(value, type | FunctionType):
            return essence(value)
        if is_importable(value):
            self.imports.add(value.__module__)
            return [value.__module__, value.__qualname__]
        if id(value) in self.inside:
            return [list(self.inside).index(id(value))]
        self.inside[id(value)] = value
        if isinstance(value, type):
            own = {name: member for name, member in vars(value).items() if name not in INCIDENTAL}
            return [value.__name__, value.__bases__, own]
        return [
            *(value.__code__, value.__defaults__, value.__kwdefaults__, value.__annotations__),
            *(vars(value), value.__closure__, annotated_with(value)),
            among(value.__globals__, list(globals_read(value.__code__))),
        ]

    def code_facts(self, code: CodeType) -> list[Any]:
        steps = [step for step in dis.get_instructions(code) if step.opname != "NOP"]
        module = ""
        for step in steps:
            if step.opname == "IMPORT_NAME":
                self.imports.add(module := step.argval)
            elif step.opname == "IMPORT_FROM":
                self.imports.add(f"{module}.{step.argval}")
        signature = [code.co_argcount, code.co_kwonlyargcount, code.co_varnames]
        program = [[step.opname, step.argval] for step in steps]
        for facts, step in zip(program, steps, strict=True):
            if step.opcode in dis.hasconst:  # Python 3.11 has no `argval` for a call's keywords
                facts[1] = code.co_consts[step.arg or 0]
        return [signature, code.co_exceptiontable, program]


def essence(value: Any) -> list[Any] | None:
    """For the objects whose pickles differ from one process, or one use, to the next."""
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
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from globals_read(step.argval)


def is_importable(value: Any) -> bool:
    if value.__module__ == "builtins":
        return True
    try:
        found = attrgetter(value.__qualname__)(sys.modules[value.__module__])
    except (AttributeError, KeyError):
        return False
    return found is value and value.__module__ != "__main__"
