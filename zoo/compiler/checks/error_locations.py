"""Adds the user's file and line to the message of an error raised in their compiled code.

Machine code has no traceback. It returns a status, and a pointer to a pickle of the exception's
class and arguments. As a user's function returns, that pickle is swapped for one with the location.
"""

import ctypes
import functools
import hashlib
import pickle
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import callconv, cgutils

SYMBOL = "zoo_locate_error"


class ExceptionInfo(ctypes.Structure):
    """Numba's `excinfo_t`."""

    _fields_ = (
        ("pickle", ctypes.c_void_p),
        ("size", ctypes.c_int32),
        ("hash", ctypes.c_void_p),
        ("unwrap", ctypes.c_void_p),
        ("run_time_arguments", ctypes.c_int32),
    )


class LocatedPickle:
    """An exception's pickle with a location. It lives as long as the process."""

    def __init__(self, original: bytes, location: str) -> None:
        self.original, self.location = original, location
        content = pickle.dumps(self)
        self.content = ctypes.create_string_buffer(content)
        self.hash = ctypes.create_string_buffer(hashlib.sha1(content).digest())
        self.info = ExceptionInfo(
            ctypes.addressof(self.content), len(content), ctypes.addressof(self.hash)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return with_location, (self.original, self.location)


def with_location(original: bytes, location: str) -> tuple[Any, ...]:
    """Unpickle an exception as a subclass of the same name, whose message has the location."""
    cls, arguments, _ = pickle.loads(original)
    if cls is None:  # a bare `raise`
        return cls, arguments, None

    def message(error: BaseException) -> str:
        return f"{cls.__str__(error)} ({location})".lstrip()

    members = {"__str__": message, "__module__": cls.__module__}
    members["__reduce__"] = lambda error: (cls, (str(error),))
    return type(cls.__name__, (cls,), members), arguments, None


located_pickle = functools.cache(LocatedPickle)
located: set[int] = set()  # the addresses of the pickles that already have a location


def locate(status: int, address: int, location: bytes) -> int:
    """Add a location to an exception, unless an inner call has. Machine code calls this."""
    if status < callconv.RETCODE_USEREXC.constant or not address:
        return address
    info = ExceptionInfo.from_address(address)
    if info.pickle in located:
        return address
    new = located_pickle(ctypes.string_at(info.pickle, info.size), location.decode())
    located.add(new.info.pickle)
    if not info.run_time_arguments:
        return ctypes.addressof(new.info)
    info.pickle, info.size = new.info.pickle, new.info.size  # Numba allocated it, and will free it
    return address


callback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p, ctypes.c_char_p)(
    locate
)
llvm.add_symbol(SYMBOL, ctypes.cast(callback, ctypes.c_void_p).value)


def locate_errors(context: Any, blocks: list[Any], loc: Any) -> None:
    """Have each of these blocks that returns an error call `locate` first."""
    for block in blocks:
        if not isinstance(block.terminator, ir.Ret):
            continue
        status = block.terminator.return_value
        if isinstance(status, ir.Constant) and status != callconv.RETCODE_USEREXC:
            continue
        builder = ir.IRBuilder(block)
        builder.position_before(block.terminator)
        # The folder is left out, so that the cached code stays valid when the file is moved.
        text = f"{Path(loc.filename).name}, line {loc.line}".encode(errors="replace") + b"\0"
        location = context.insert_const_bytes(builder.module, text)
        slot = context.call_conv._get_excinfo_argument(builder.function)
        arguments = [status, builder.load(slot), location]
        numba_type = ir.FunctionType(arguments[1].type, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(builder.module, numba_type, SYMBOL)
        function.attributes.add("cold")
        builder.store(builder.call(function, arguments), slot)
