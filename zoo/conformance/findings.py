"""The result of a check, and how an exception in a check becomes a result."""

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
    """The result of one check."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str  # what was seen
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.check} {self.status}: {self.detail}" + (self.fix and f"\n  Fix: {self.fix}")


class CheckFailed(Exception):
    """Raised to fail a check, with what was seen and how to fix it."""

    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.fix = fix


class CheckSkipped(Exception):
    """Raised to skip a check, with the reason."""


def run_check(name: str, check: Callable[[], str]) -> Finding:
    """Run a check, which returns what it saw if it passes."""
    try:
        with (
            isolated_globals(0),
            contextlib.redirect_stdout(sys.stderr),
            errors_as_failures("It fails"),
        ):
            return Finding(name, "passed", check())
    except CheckSkipped as reason:
        return Finding(name, "skipped", str(reason))
    except CheckFailed as fault:
        return Finding(name, "failed", str(fault), fault.fix)


class errors_as_failures(contextlib.AbstractContextManager[None]):
    """Turns any exception of a plugin into CheckFailed, with the line that raised it."""

    def __init__(self, context: str, fix: str = "Correct that error.") -> None:
        self.context, self.fix = context, fix

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        is_result = isinstance(error, CheckFailed | CheckSkipped)
        if is_result or not isinstance(error, Exception | SystemExit):
            return
        if cause := explain_failure(error):
            fix = "Keep compiled code, and what it is given, to what Numba supports."
            raise CheckFailed(f"{self.context}: {cause}", fix) from error
        raise CheckFailed(
            f"{self.context}: {summarise(error)}{error_location(error)}", self.fix
        ) from error


def error_location(error: BaseException) -> str:
    """The innermost line of a traceback outside zoo and, if possible, outside any library."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not frame.filename.startswith((f"{HOST}/", "<"))]
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    # An installed plugin lies among the libraries, but is the first thing that the host calls.
    own = [frame for frame in outside if not frame.filename.startswith(libraries)] or [
        frame for frame in outside if frame.filename == outside[0].filename
    ]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
