"""Runs the checks of an environment in a child process, where a crash or a hang does no harm."""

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

from zoo.config.python_objects import ObjectPacker
from zoo.importing import patches
from zoo.importing.serialisation import forget_classes, unpack
from zoo.interface.errors import BadInput
from zoo.planning.env_inspection import KeepAlive
from zoo.processes.child import SET_UP_ALLOWANCE, Child, ChildEnded, connect
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import isolated_globals, seed_globals

P = ParamSpec("P")
T = TypeVar("T")
Question = Callable[Concatenate[Registry, KeepAlive, P], T]

NOTICE_AFTER = 30  # seconds, after which the user is told what takes so long
MAX_LOG = 100_000  # bytes, from the end of what a process printed


class EnvCrashed(Exception):
    """The environment crashed or hung the process that was checking it."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(cause)
        self.log = log


@dataclass(frozen=True)
class CheckContext:
    """The settings that all the questions about one environment share."""

    name: str
    plugins: tuple[str, ...]  # the local modules to load first
    patience: float
    is_trusted: bool  # whether only zoo's and Gymnasium's own Python code will run


class EnvCheckProcess(contextlib.AbstractContextManager["EnvCheckProcess"]):
    """Calls the functions in `env_inspection` in a child process, and caches their answers.

    The child imports local code anew for each question, as a worker does for each run.
    """

    def __init__(
        self, registry: Registry, objects: ObjectPacker, answers: dict[bytes, Any]
    ) -> None:
        self.registry, self.objects, self.answers = registry, objects, answers
        self.child: Child | None = None
        self.log: Path | None = None

    def ask(
        self, context: CheckContext, question: Question[P, T], *args: P.args, **_: P.kwargs
    ) -> T:
        """Return a question's answer, or raise the BadInput or EnvCrashed that it caused."""
        key = self.objects.dumps((context, question, args))
        if key not in self.answers:
            try:
                self.answers[key] = self.compute_answer(context, question, args)
            except (BadInput, EnvCrashed) as error:
                self.answers[key] = error
        if isinstance(answer := self.answers[key], Exception):
            raise answer
        return answer  # type: ignore[no-any-return]

    def compute_answer(self, context: CheckContext, question: Callable[..., Any], args: Any) -> Any:
        if is_harmless(context):
            with isolated_globals(0):
                return question(self.registry, lambda: None, *args)
        child, local = self.start(), self.objects.local
        hung = f"it hung: no step in {context.patience:g} s. If it needs longer, raise 'patience'"
        child.send((local, context.plugins, self.objects.dumps((question, args))))
        message, allowance = None, SET_UP_ALLOWANCE
        slow = f"Still checking {context.name}. With no step for 'patience' seconds, it will fail."
        (notice := threading.Timer(NOTICE_AFTER, print, [slow], {"file": sys.stderr})).start()
        try:
            while message is None:  # None only shows that the child is alive
                child.deadline = time.monotonic() + context.patience + allowance, hung
                message, allowance = child.receive(), 0
        except ChildEnded as error:
            assert self.log is not None
            log = self.log.read_bytes()[-MAX_LOG:].decode(errors="replace")
            self.restart()
            raise EnvCrashed(str(error), log) from None
        finally:
            notice.cancel()
        child.deadline = None
        packed, found, is_patched = message
        local.merge(found)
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
        """Stop the child process, so that the next question starts a new one."""
        if self.child and self.log:
            self.child.kill()
            self.child.process.wait()
            self.log.unlink(missing_ok=True)
        self.child = self.log = None

    def __exit__(self, *_: object) -> None:
        self.restart()


def is_harmless(context: CheckContext) -> bool:
    """Whether only trusted, unpatched code will run, so that no child process is needed."""
    return context.is_trusted and not patches.changed_names(patches.constant)


def main() -> None:
    receive, send = connect()
    with receive().open("ab") as log:  # the runs will print the same again
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    installed = Registry()
    while True:
        local, plugins, request = receive()
        forget_classes()
        patches.accept_changes()
        with local.importable():
            seed_globals(0)
            registry, is_patched = installed.extended(local, plugins), bool(patches.changed_names())
            question, args = unpack(request)
            try:
                answer = question(registry, lambda: send(None), *args)
            except BadInput as error:
                answer = error
            packed = cloudpickle.dumps(answer)
        send((packed, local, is_patched or bool(patches.changed_names(patches.constant))))
