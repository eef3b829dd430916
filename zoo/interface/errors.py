"""The errors that users see, and functions that help to word them."""

import difflib
from collections.abc import Iterable

FAILED, BAD_INPUT = 1, 2  # exit statuses; Typer exits with 130 on an interruption


class BadInput(Exception):
    """A mistake that the user can fix. It is shown without a traceback, with exit status 2."""

    status = BAD_INPUT


class NoSpace(BadInput):
    """A file could not be written, as when the disk is full."""

    status = FAILED

    def __init__(self, path: object, cause: object) -> None:
        fix = "Finished runs are kept: free some space, and the same command does the rest."
        super().__init__(f"cannot write to {path}: {cause}. {fix}")


class Unsuitable(BadInput):
    """An agent cannot work on a task. The message says why."""


class BudgetTooSmall(Unsuitable):
    """An agent would not learn at all within the budget, but would within a larger one."""


def summarise(error: BaseException) -> str:
    """Describe an exception in one line."""
    text = " ".join(str(error).split())
    if isinstance(error, BadInput):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is probably a misspelling of, if there is one."""
    choices = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), choices, n=1)
    return choices[close[0]] if close else None


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that suggests the known name nearest to `name`.

    If no name is near, this returns `otherwise` or, without that, a list of all the known names.
    """
    choices = sorted(known)
    if close := nearest(name, choices):
        return f"Did you mean '{close}'?"
    if otherwise:
        return otherwise
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
