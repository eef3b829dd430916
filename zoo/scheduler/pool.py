"""Hands runs to workers. A run that fails, hangs or takes its worker down fails alone."""

import concurrent.futures
import contextlib
import itertools
import multiprocessing
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pebble

from zoo.config.plan import Plan
from zoo.config.result import Result
from zoo.scheduler import worker
from zoo.scheduler.forecast import Forecast
from zoo.scheduler.worker import Job

HEARTBEAT = 0.2  # seconds
QUEUED = 8  # runs handed out for each worker, so that none waits for the next
# Parallel runs throttle each other unless each keeps to one thread; hashing must repeat too.
ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class Finished:
    job: Job
    result: Result
    policy: bytes | None


@dataclass(frozen=True)
class Update:
    finished: list[Finished]
    seconds_left: float | None


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute(
    plan: Plan, jobs: Sequence[Job], folder: Path, workers: int, engine: str
) -> Generator[Update, None, None]:
    """Run the jobs in order, yielding what has finished several times a second."""
    workers = min(workers, len(jobs))
    context = multiprocessing.get_context("spawn")  # a fork would copy threads' locks
    free = list(range(workers * QUEUED))
    progress = context.RawArray("d", 2 * len(free))
    setting = worker.Setting(folder.absolute(), engine, plan.local, plan.stamps, progress)
    (folder / "logs").mkdir(exist_ok=True)
    forecast, waiting = Forecast(jobs, workers), iter(jobs)
    active: dict[Any, tuple[Job, int]] = {}
    with environment(ENVIRONMENT), pool_of(workers, setting, context) as pool:
        while True:
            for job in itertools.islice(waiting, len(free)):
                slot = free.pop()
                progress[2 * slot : 2 * slot + 2] = [0.0, 0.0]
                active[pool.schedule(worker.work, (job, slot))] = job, slot
            if not active:
                break
            done = concurrent.futures.wait(active, HEARTBEAT, "FIRST_COMPLETED").done
            finished = []
            for future in done:
                job, slot = active.pop(future)
                free.append(slot)
                finished.append(collect(future, job, folder))
                forecast.finish(job, progress[2 * slot + 1])
            under_way = [(job, progress[2 * i], progress[2 * i + 1]) for job, i in active.values()]
            yield Update(finished, forecast.seconds_left(under_way))
    with contextlib.suppress(OSError):
        (folder / "logs").rmdir()  # if it is empty


def collect(future: Any, job: Job, folder: Path) -> Finished:
    log = folder / job.log
    try:
        result, policy = future.result()
    except pebble.ProcessExpired as death:
        result, policy = Result(status="failed", error=cause_of(death.exitcode, job, log)), None
    return Finished(job, replace(result, log=job.log if log.exists() else None), policy)


def cause_of(exit_code: int, job: Job, log: Path) -> str:
    if job.spec.timeout and exit_code == 1 and log.exists() and b"Timeout (" in log.read_bytes():
        return f"timed out after {job.spec.timeout:g} s"
    if exit_code < 0:
        hint = ", perhaps for want of memory" if exit_code == -9 else ""
        return f"its process died of {signal.Signals(-exit_code).name}{hint}"
    return f"its process exited with status {exit_code}"


@contextlib.contextmanager
def pool_of(workers: int, setting: worker.Setting, context: Any) -> Iterator[pebble.ProcessPool]:
    pool = pebble.ProcessPool(workers, 0, worker.start, (setting,), context)
    try:
        yield pool
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


@contextlib.contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    """Variables for the workers to inherit: libraries read them as they are imported."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
