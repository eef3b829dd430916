"""Shows progress on standard error: a bar in a terminal, and otherwise an occasional line."""

import contextlib
import sys
import time
from collections.abc import Iterator

import rich.progress
from rich.console import Console

from zoo.report.formatting import counted

SECONDS_PER_LINE = 30


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def format_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Progress:
    def __init__(self, quiet: bool) -> None:
        self.quiet, self.total, self.done = quiet, 0, 0
        self.console = Console(stderr=True, force_jupyter=False, quiet=quiet)
        self.bar = rich.progress.Progress(
            rich.progress.SpinnerColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[status]}"),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=quiet or not self.console.is_terminal,
        )
        self.task = self.bar.add_task("starting", total=None, status="")
        self.last_line = time.monotonic()

    @contextlib.contextmanager
    def running(self, total: int) -> Iterator[None]:
        self.total = total
        self.bar.update(self.task, total=total)
        self.bar.start()
        try:
            yield
        finally:
            if self.bar.live.is_started:
                self.bar.stop()

    def say(self, message: str) -> None:
        if not self.quiet:
            with self.hidden():
                say(message)

    def advance(self, runs: int, matchup: str, seconds_left: float | None) -> None:
        self.done += runs
        left = "" if seconds_left is None else f", about {format_seconds(seconds_left)} left"
        status = f"{self.done:,} of {counted(self.total, 'run')}{left}"
        self.bar.update(self.task, completed=self.done, description=matchup, status=status)
        if not self.console.is_terminal and time.monotonic() > self.last_line + SECONDS_PER_LINE:
            self.last_line = time.monotonic()
            self.say(status)

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Take the bar off the screen while results are printed."""
        visible = self.bar.live.is_started
        if visible:
            self.bar.stop()
        yield
        if visible:
            self.bar.start()
