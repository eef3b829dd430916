"""Errors that are meant for the user's eyes."""

import difflib
from collections.abc import Iterable

FAILED, BAD_INPUT = 1, 2  # exit statuses; Typer exits with 130 on an interruption


class BadInput(Exception):
    """The user can fix this. The message is shown without a traceback, and the exit status is 2."""

    status = BAD_INPUT


class NoSpace(BadInput):
    status = FAILED

    def __init__(self, path: object, cause: object) -> None:
        fix = "Finished runs are kept: free some space, and the same command does the rest."
        super().__init__(f"cannot write to {path}: {cause}. {fix}")


class Unsuitable(BadInput):
    """An agent cannot work on a task. The message says why."""


class BudgetTooSmall(Unsuitable):
    """An agent would not learn at all within the budget, but would within a larger one."""


def summarise(error: BaseException) -> str:
    """One line for an exception."""
    text = " ".join(str(error).split())
    if isinstance(error, BadInput):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The choice that `name` is probably a misspelling of."""
    choices = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), choices, n=1)
    return choices[close[0]] if close else None


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence naming the choice nearest to `name`; failing that, `otherwise` or all choices."""
    choices = sorted(known)
    if close := nearest(name, choices):
        return f"Did you mean '{close}'?"
    if otherwise:
        return otherwise
    return f"Choose from: {', '.join(choices)}." if choices else "None is accepted here."
