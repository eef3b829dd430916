"""Tries importing plugin files in a child process, to find those that hang or crash."""

import contextlib
import os
import time
from collections.abc import Sequence

from zoo.importing.local_code import LocalCode
from zoo.processes.child import Child, ChildEnded, connect
from zoo.registry.plugins import Registry

TIME_LIMIT = 60  # seconds for one file


def fatal_imports(local: LocalCode, modules: Sequence[str]) -> dict[str, str]:
    """The cause of failure for each module whose import ended the process or took too long."""
    fatal: dict[str, str] = {}
    child = None
    too_slow = f"it took over {TIME_LIMIT} s. Put any training under `if __name__ == '__main__':`"
    try:
        for module in modules:
            if child is None:
                child = Child(__name__)
                child.send(local)
                child.receive()
            child.deadline = time.monotonic() + TIME_LIMIT, too_slow
            child.send(module)
            try:
                child.receive()
            except ChildEnded as error:
                fatal[module], child = str(error), None
    finally:
        if child:
            child.kill()
    return fatal


def main() -> None:
    receive, send = connect()
    for stream in (1, 2):  # the plugins will print the same again when they are really loaded
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    local, installed = receive(), Registry()
    while True:
        send(None)
        module = receive()
        with contextlib.suppress(BaseException), local.importable():
            installed.extended(local, [module])
