"""What happens in a worker process: one run at a time, with its own log and time limit."""

import contextlib
import faulthandler
import functools
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.config.result import Result
from zoo.config.spec import RunSpec
from zoo.errors import BadInput, summarise
from zoo.local import LocalCode
from zoo.registry import Registry
from zoo.sources import Stamp, stamp

# Seconds for importing and constructing, which a run's `timeout` leaves out, as it does compiling.
SET_UP_ALLOWANCE = 120


@dataclass(frozen=True)
class Job:
    key: str
    seed: int
    spec: RunSpec

    @property
    def log(self) -> str:
        return f"logs/{self.key[:12]}-{self.seed}.log"


@dataclass(frozen=True)
class Setting:
    """What every run of one command shares."""

    folder: Path
    engine: str
    local: LocalCode
    stamps: dict[str, Stamp | None]
    progress: Any  # shared memory: the share done and the seconds taken, for each slot


setting: Setting


def start(shared: Setting) -> None:
    global setting
    setting = shared
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a handler would wait for compiled code
    threading.Thread(target=leave_with_parent, daemon=True).start()
    os.dup2(2, 1)  # standard output is for results


def leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def work(job: Job, slot: int) -> tuple[Result, bytes | None]:
    """A run's result, and its policy as safetensors."""
    with logging_to(setting.folder / job.log):
        try:
            return attempt(job, slot)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            from zoo.compiler import explain_failure

            cause = explain_failure(error) or summarise(error)
            return Result(status="failed", error=cause[:500]), None


def attempt(job: Job, slot: int) -> tuple[Result, bytes | None]:
    # Imported here, so that the coordinating process never loads Numba.
    import numpy as np
    import safetensors.numpy

    from zoo.compiler import on_compile
    from zoo.engine.arena import Arenas
    from zoo.engine.run import run
    from zoo.engine.seeding import Stream, seed_run
    from zoo.scheduler.watchdog import Watchdog

    watchdog = Watchdog(job.spec.timeout, SET_UP_ALLOWANCE)

    def report(share: float) -> None:
        if share == 0:
            watchdog.begin()
        setting.progress[2 * slot : 2 * slot + 2] = share, watchdog.clock.seconds

    with watchdog, on_compile(watchdog.pause, watchdog.resume), contextlib.ExitStack() as stack:
        arenas = installed_arenas()
        # Local modules are imported anew for each run, so that nothing in them outlives it.
        stack.enter_context(setting.local.importable())
        if setting.local.files:
            seed_run(job.spec, job.seed, Stream.IMPORT)
        agents = Registry.of(setting.local) if setting.local.plugins else arenas.registry
        if job.spec.local_env:
            arenas = stack.enter_context(contextlib.closing(Arenas(agents)))
        result, arrays = run(
            arenas, job.spec, job.seed, setting.engine, agents=agents, report=report
        )
    packed = {name: np.array(array, order="C") for name, array in arrays.items()}
    return result, safetensors.numpy.save(packed) if packed else None


@functools.cache
def installed_arenas() -> Any:
    from zoo.engine.arena import Arenas

    arenas = Arenas(Registry())
    if changed := [path for path, old in setting.stamps.items() if stamp(path) != old]:
        raise BadInput(f"{changed[0]} changed after the command started. Run it again.")
    return arenas


@contextlib.contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Send all output, that of C libraries and of a crash too, to a file; keep it if not empty."""
    original = os.dup(2)
    with path.open("wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    faulthandler.enable()
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        empty = os.fstat(2).st_size == 0
        for stream in (1, 2):
            os.dup2(original, stream)
        os.close(original)
        if empty:
            path.unlink(missing_ok=True)
