"""Imports plugin files in another process first, where one that hangs or crashes harms nothing."""

import contextlib
import os
import time
from collections.abc import Sequence

from zoo.importing.local_code import LocalCode
from zoo.processes.child import Child, ChildEnded, connect
from zoo.registry.plugins import Registry

TIME_LIMIT = 60  # seconds for one file


def fatal_imports(local: LocalCode, modules: Sequence[str]) -> dict[str, str]:
    """The modules that ended the process or did not return, with the causes."""
    fatal: dict[str, str] = {}
    child = None
    slow = f"it took over {TIME_LIMIT} s. Put any training under `if __name__ == '__main__':`"
    try:
        for module in modules:
            if child is None:
                child = Child(__name__)
                child.send(local)
                child.receive()
            child.deadline = time.monotonic() + TIME_LIMIT, slow
            child.send(module)
            try:
                child.receive()
            except ChildEnded as death:
                fatal[module], child = str(death), None
    finally:
        if child:
            child.kill()
    return fatal


def main() -> None:
    receive, send = connect()
    for stream in (1, 2):  # the plugins print it all again when they are loaded in earnest
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    local, installed = receive(), Registry()
    while True:
        send(None)
        module = receive()
        with contextlib.suppress(BaseException), local.importable():
            installed.extended(local, [module])
