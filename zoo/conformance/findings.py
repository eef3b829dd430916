"""What a check comes back with."""

import contextlib
import sys
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import zoo
from zoo.compiler import explain_failure
from zoo.interface.errors import summarise
from zoo.seeding.global_generators import isolated_globals

HOST = str(Path(zoo.__file__).parent)


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str  # what was seen
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.check} {self.status}: {self.detail}" + (self.fix and f"\n  Fix: {self.fix}")


class Fault(Exception):
    """Fails a check."""

    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.fix = fix


class Inapplicable(Exception):
    """Skips a check, with the reason."""


def attempt(name: str, check: Callable[[], str]) -> Finding:
    """Run a check, which returns what it saw if it passes."""
    try:
        with isolated_globals(0), contextlib.redirect_stdout(sys.stderr), blaming("It fails"):
            return Finding(name, "passed", check())
    except Inapplicable as reason:
        return Finding(name, "skipped", str(reason))
    except Fault as fault:
        return Finding(name, "failed", str(fault), fault.fix)


class blaming(contextlib.AbstractContextManager[None]):
    """Turns whatever a plugin raises into a fault, with the line that raised it."""

    def __init__(self, circumstance: str, fix: str = "Correct that error.") -> None:
        self.circumstance, self.fix = circumstance, fix

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not isinstance(error, Exception | SystemExit) or isinstance(error, Fault | Inapplicable):
            return
        if cause := explain_failure(error):
            fix = "Keep compiled code, and what it is given, to what Numba supports."
            raise Fault(f"{self.circumstance}: {cause}", fix) from error
        raise Fault(f"{self.circumstance}: {summarise(error)}{place(error)}", self.fix) from error


def place(error: BaseException) -> str:
    """The innermost line outside the host, and if possible outside any library."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not frame.filename.startswith((f"{HOST}/", "<"))]
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    # An installed plugin lies among the libraries, but is the first thing that the host calls.
    own = [frame for frame in outside if not frame.filename.startswith(libraries)] or [
        frame for frame in outside if frame.filename == outside[0].filename
    ]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
