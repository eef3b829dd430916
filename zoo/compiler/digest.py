"""A digest of all that Numba would bake into a function's machine code.

It is taken from the objects in memory, not from files, so a file that is edited after its import
cannot put old code into the cache under a new name. What cannot be followed gets a digest that
never comes again, and so is compiled every time.
"""

import dis
import enum
import hashlib
import uuid
import weakref
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.np.ufunc.dufunc import DUFunc

from zoo.compiler.extensions import extensions, jitable_options
from zoo.compiler.ownership import is_ours, package_of
from zoo.interface.decorators import is_compiled

# Their versions are part of every cache key, so their code need not be followed.
VERSIONED = ("numba", "numpy")
UNREPEATABLE = "unrepeatable"  # starts such a digest, and any digest of text that holds one
LITERALS = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice)

first_facts: weakref.WeakKeyDictionary[Any, list[str]] = weakref.WeakKeyDictionary()


def digest(*values: object) -> str:
    description = Description(*values)
    for jitted in description.jitted:
        facts = Description(jitted.py_func).facts
        if first_facts.setdefault(jitted, facts) != facts:
            description.doubt()  # its machine code may still hold a global's earlier value
    text = "\0".join(description.facts)
    hashed = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
    return UNREPEATABLE + hashed if UNREPEATABLE in text else hashed


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that some code uses, its inner functions included."""
    inner = [c for c in code.co_consts if isinstance(c, CodeType)]
    return [*code.co_names, *(name for c in inner for name in names_in(c))]


class Description:
    """Facts about some values, and about all that compiled code can reach from them."""

    def __init__(self, *values: object) -> None:
        extensions.refresh()
        self.facts: list[str] = []
        self.seen: dict[int, int] = {}  # by id, the order in which each came
        self.modules: dict[ModuleType, set[str]] = {}  # with the names looked up in each so far
        self.names: set[str] = set()  # that any of the code uses
        self.jitted: list[Any] = []  # the functions that Numba compiles, and keeps, by itself
        self.given = [each for each in values if isinstance(each, FunctionType)]
        self.add(values)
        self.add_module_attributes()

    def doubt(self) -> None:
        self.facts.append(f"{UNREPEATABLE} {uuid.uuid4()}")

    def is_new(self, value: object) -> bool:
        is_new = id(value) not in self.seen
        self.facts.append(f"#{self.seen.setdefault(id(value), len(self.seen))}")
        return is_new

    def add(self, value: Any) -> None:
        if id(value) in extensions.overloaded:
            self.doubt()  # Python chooses its implementation, and can read anything to do so
        elif type(value) in LITERALS:
            self.facts.append(repr(value))
            if isinstance(value, str) and value.isidentifier():
                self.names.add(value)  # as in `getattr(module, "name")`
        elif isinstance(value, ModuleType):
            self.facts.append(value.__name__)
            if value.__name__.partition(".")[0] not in VERSIONED:
                self.modules.setdefault(value, set())
        elif isinstance(value, enum.Enum):
            self.add((type(value), value.name, value.value))
        elif isinstance(value, tuple | list | set | frozenset | dict):
            self.add_container(value)
        elif isinstance(value, np.ndarray | np.generic):
            content = hashlib.sha256(value.tobytes()).hexdigest()
            layout = f"{value.shape} {value.flags.c_contiguous} {value.flags.f_contiguous}"
            self.facts.append(f"{type(value).__name__} {value.dtype!r} {layout} {content}")
        elif isinstance(value, CodeType):
            self.add_code(value)
        elif isinstance(value, type):
            self.add_class(value)
        elif isinstance(value, FunctionType):
            self.facts.append(f"{value.__module__}.{value.__qualname__}")
            if (
                value in self.given
                or is_ours(value)
                or is_compiled(value)
                or jitable_options(value)
            ):
                self.add_function(value)  # compiled code cannot call any other
        elif isinstance(value, Dispatcher | DUFunc):
            self.add_jitted(value)
        elif isinstance(value, types.Type):
            self.add_numba_type(value)
        else:
            self.add_other(value)

    def add_container(self, container: Any) -> None:
        self.add_class(type(container))
        if isinstance(container, list | dict) and not self.is_new(container):
            return  # it may hold itself
        self.facts.append(str(len(container)))
        items = container.items() if isinstance(container, dict) else container
        is_set = isinstance(container, set | frozenset)
        for item in sorted(items, key=repr) if is_set else list(items):
            self.add(item)

    def add_code(self, code: CodeType) -> None:
        arguments = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        self.facts.append(f"{code.co_code.hex()} {code.co_exceptiontable.hex()} {code.co_flags}")
        self.facts.append(f"{code.co_names} {code.co_varnames} {code.co_freevars} {arguments}")
        self.add(code.co_consts)

    def add_class(self, cls: Any) -> None:
        self.facts.append(f"{cls.__module__}.{cls.__qualname__}")
        if issubclass(cls, enum.Enum):
            self.add(tuple((name, member.value) for name, member in cls.__members__.items()))
        elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
            self.add((cls._fields, cls.__new__.__defaults__))
        elif isinstance(kind := getattr(cls, "class_type", None), types.ClassType):
            self.add_jitclass(kind)

    def add_jitclass(self, kind: Any) -> None:
        if self.is_new(kind):
            self.add((kind.struct, kind.jit_methods, kind.jit_props, kind.jit_static_methods))

    def add_function(self, function: FunctionType) -> None:
        if package_of(function) in VERSIONED or not self.is_new(function):
            return
        code, names = function.__code__, list(dict.fromkeys(names_in(function.__code__)))
        self.names.update(names)
        self.add((code, function.__defaults__, function.__kwdefaults__))
        if not is_ours(function):  # its errors name their file and line
            self.facts.append(f"{Path(code.co_filename).name} {lines_of(code)}")
            for options in jitable_options(function):
                self.add_options(options, without="pipeline_class")
            if extensions.has_operators or not extensions.names.isdisjoint(names):
                self.doubt()
            names = globals_in(code)  # `self.rng` is no reason to doubt a global `rng`
        for cell in function.__closure__ or ():
            try:
                self.add(cell.cell_contents)
            except ValueError:
                self.facts.append("an empty cell")
        for name in names:
            if name in function.__globals__:
                self.facts.append(name)
                self.add(function.__globals__[name])

    def add_jitted(self, jitted: Any) -> None:
        """A function with `@njit` or `@vectorize`."""
        if not self.is_new(jitted):
            return
        is_ufunc = isinstance(jitted, DUFunc)
        inner = jitted._dispatcher if is_ufunc else jitted
        self.add_function(inner.py_func)
        self.add(inner.locals)
        self.add_options({"error_model": "python", **inner.targetoptions})
        if jitted._frozen if is_ufunc else not jitted._can_compile:  # it was given signatures
            self.add(tuple(map(str, inner.overloads)))
        self.jitted.append(inner)

    def add_options(self, options: dict[str, Any], without: str = "") -> None:
        self.add(tuple(sorted(item for item in options.items() if item[0] != without)))

    def add_numba_type(self, kind: Any) -> None:
        """Its name says all, unless it stands for a class or a function of the user's."""
        if isinstance(kind, types.ClassInstanceType):
            self.add_jitclass(kind.class_type)
        elif isinstance(kind, types.Dispatcher):
            self.add(kind.dispatcher)
        else:
            self.facts.append(str(kind))
            self.add(getattr(kind, "instance_class", None))
            if isinstance(kind, types.BaseTuple):
                self.add(tuple(kind))

    def add_other(self, value: Any) -> None:
        if isinstance(value, np.dtype | int | float | str):
            self.facts.append(f"{value!r} {value}")
        elif isinstance(value, BuiltinFunctionType | np.ufunc) or is_from_numpy(value):
            self.facts.append(f"{package_of(value)}.{value.__name__}")
        elif can_be_compiled_in(value):
            self.doubt()  # a `@cfunc`, an `@intrinsic`, a C library's function, a typed list
        else:
            self.add_class(type(value))

    def add_module_attributes(self) -> None:
        """A module can be handed on, so any of the code may look up any of its names in it."""
        while pending := [m for m, known in self.modules.items() if self.names - known]:
            for module in pending:
                names = sorted(self.names - self.modules[module])
                self.modules[module].update(names)
                for name in names:
                    if (value := attribute(module, name)) is not None:
                        self.facts.append(f"{module.__name__}.{name}")
                        self.add(value)


def globals_in(code: CodeType) -> list[str]:
    inner = [name for c in code.co_consts if isinstance(c, CodeType) for name in globals_in(c)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return list(dict.fromkeys([*own, *inner]))


def lines_of(code: CodeType) -> list[Any]:
    inner = [lines_of(each) for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_lines(), *inner]


def is_from_numpy(value: Any) -> bool:
    owner = getattr(value, "__self__", value)  # `np.random.rand` is a hidden generator's method
    return package_of(type(owner)) == "numpy" and callable(value) and hasattr(value, "__name__")


def can_be_compiled_in(value: Any) -> bool:
    try:
        typeof(value)
    except (ValueError, TypeError, NumbaError):
        return package_of(type(value)) == "numba"
    return True


def attribute(module: ModuleType, name: str) -> Any:
    """A module of the user's may compute its attributes. A library's would import more to do so."""
    is_library = "-packages" in (vars(module).get("__file__") or "")
    if name in vars(module) or is_library:
        return vars(module).get(name)
    try:
        return getattr(module, name)
    except Exception:
        return None
