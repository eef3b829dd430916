"""Asks about an environment in another process, where a crash or a hang harms nothing else."""

import contextlib
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import cloudpickle

from zoo.config.python_objects import Objects
from zoo.importing import patches
from zoo.importing.serialisation import forget_classes, unpack
from zoo.interface.errors import BadInput
from zoo.planning.env_questions import Heartbeat
from zoo.processes.child import SET_UP_ALLOWANCE, Child, ChildEnded, connect
from zoo.registry.plugins import Registry
from zoo.seeding.streams import own_globals, seed_globals

P = ParamSpec("P")
T = TypeVar("T")
Question = Callable[Concatenate[Registry, Heartbeat, P], T]

NOTICE = 30  # seconds, after which the user is told what takes so long
MAX_LOG = 100_000  # bytes, from the end of what a process printed


class Crashed(Exception):
    def __init__(self, cause: str, log: str) -> None:
        super().__init__(cause)
        self.log = log


@dataclass(frozen=True)
class Context:
    """What the questions about one environment share."""

    name: str
    plugins: tuple[str, ...]  # the local modules to load first
    patience: float
    is_ours: bool  # whether only zoo's and Gymnasium's own Python code will run


class EnvCheckProcess(contextlib.AbstractContextManager["EnvCheckProcess"]):
    """Local code is imported anew for each question, as it is for each run."""

    def __init__(self, registry: Registry, objects: Objects, answers: dict[bytes, Any]) -> None:
        self.registry, self.objects, self.answers = registry, objects, answers
        self.child: Child | None = None
        self.log: Path | None = None

    def ask(self, context: Context, question: Question[P, T], *args: P.args, **_: P.kwargs) -> T:
        """The answer, which is remembered. Raises what the question raises, or Crashed."""
        key = self.objects.pack((context, question, args))[0]
        if key not in self.answers:
            try:
                self.answers[key] = self.find_out(context, question, args)
            except (BadInput, Crashed) as error:
                self.answers[key] = error
        if isinstance(answer := self.answers[key], Exception):
            raise answer
        return answer  # type: ignore[no-any-return]

    def find_out(self, context: Context, question: Callable[..., Any], args: Any) -> Any:
        if is_harmless(context):
            with own_globals(0):
                return question(self.registry, lambda: None, *args)
        child, local = self.start(), self.objects.local
        hung = f"it hung: no step in {context.patience:g} s. If it needs longer, raise 'patience'"
        child.send((local, context.plugins, self.objects.pack((question, args))[0]))
        message, allowance = None, SET_UP_ALLOWANCE
        slow = f"Still checking {context.name}. With no step for 'patience' seconds, it will fail."
        (notice := threading.Timer(NOTICE, print, [slow], {"file": sys.stderr})).start()
        try:
            while message is None:
                child.deadline = time.monotonic() + context.patience + allowance, hung
                message, allowance = child.receive(), 0
        except ChildEnded as death:
            assert self.log is not None
            log = self.log.read_bytes()[-MAX_LOG:].decode(errors="replace")
            self.restart()
            raise Crashed(str(death), log) from None
        finally:
            notice.cancel()
        child.deadline = None
        packed, found, is_patched = message
        local.absorb(found)
        if is_patched:
            self.restart()
        return pickle.loads(packed)

    def start(self) -> Child:
        if self.child is None:
            handle, name = tempfile.mkstemp(prefix="zoo-check-")
            os.close(handle)
            self.child, self.log = Child(__name__), Path(name)
            self.child.send(self.log)
        return self.child

    def restart(self) -> None:
        """The next question goes to a new process."""
        if self.child and self.log:
            self.child.kill()
            self.child.process.wait()
            self.log.unlink(missing_ok=True)
        self.child = self.log = None

    def __exit__(self, *_: object) -> None:
        self.restart()


def is_harmless(context: Context) -> bool:
    """Whether a question can be answered in this process, which is quicker."""
    return context.is_ours and not patches.found(patches.constant)


def main() -> None:
    receive, send = connect()
    with receive().open("ab") as log:  # runs print it all again
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    installed = Registry()
    while True:
        local, plugins, request = receive()
        forget_classes()
        patches.accept_changes()
        with local.importable():
            seed_globals(0)
            registry, is_patched = installed.extended(local, plugins), bool(patches.found())
            question, args = unpack(request)
            try:
                answer = question(registry, lambda: send(None), *args)
            except BadInput as error:
                answer = error
            packed = cloudpickle.dumps(answer)
        send((packed, local, is_patched or bool(patches.found(patches.constant))))
