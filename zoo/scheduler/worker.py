"""What happens in a worker process: one run at a time, each with its own log and time limits."""

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from zoo.children import connect
from zoo.compiler import explain_failure, on_compile
from zoo.config.environments import Env
from zoo.config.objects import unpack
from zoo.config.result import Result
from zoo.engine.arena import Arenas
from zoo.engine.real import Metered
from zoo.engine.run import run
from zoo.engine.seeding import Stream, seed_run
from zoo.engine.wrapper_state import state_of
from zoo.errors import summarise
from zoo.parcels import forget_classes
from zoo.registry import Registry
from zoo.scheduler.messages import Batch, Finished, Job, Order, Refused, Setting
from zoo.scheduler.reads import Reads
from zoo.scheduler.watchdog import Watchdog
from zoo.sources import Sources, other_versions

BATCH_SECONDS = 0.5  # after which the rest of a batch goes back, for idle workers to share


class Worker:
    def __init__(self, setting: Setting, send: Callable[[Any], None]) -> None:
        self.setting, self.local, self.send = setting, setting.local, send
        self.reads = Reads(self.local)
        self.arenas = Arenas(Registry())
        self.watchdog = Watchdog(send)
        self.unimported = set(setting.installed.modules)
        self.modules_seen = 0

    def check_code(self, *, starting: bool = False) -> None:
        """Installed code is read from disk as it is imported, and may have been edited by then."""
        if len(sys.modules) == self.modules_seen:
            return
        expected, self.modules_seen = self.setting.installed, len(sys.modules)
        imported = self.unimported & sys.modules.keys()
        found = list(other_versions(expected.versions)) if starting else []
        found += Sources(self.local).differences(
            expected, self.unimported if starting else imported
        )
        self.unimported -= imported
        if found:
            raise Refused("; ".join(sorted(found)[:3]) + "; and more" * (len(found) > 3))

    def serve(self, batch: Batch) -> None:
        began = time.monotonic()
        for job in batch.jobs:
            finished = self.work(job, batch.orders[job.key])
            self.check_code()
            self.send(finished)
            if time.monotonic() > began + BATCH_SECONDS:
                break

    def work(self, job: Job, order: Order) -> Finished:
        log = self.setting.folder / job.log
        with logging_to(log), tidying():
            try:
                finished = self.attempt(job, order)
            except BaseException as error:
                with contextlib.suppress(OSError, ValueError):
                    traceback.print_exc(file=sys.__stderr__)
                cause = explain_failure(error) or summarise(error)
                finished = Finished(job, Result(status="failed", error=cause[:500]))
        result = replace(finished.result, log=job.log) if log.exists() else finished.result
        return replace(finished, result=result, seconds=self.watchdog.clock.seconds)

    def attempt(self, job: Job, order: Order) -> Finished:
        watchdog = self.watchdog
        with contextlib.ExitStack() as stack:
            stack.enter_context(watchdog.watching(job, order.timeout))
            stack.enter_context(on_compile(watchdog.pause, watchdog.resume))
            stack.enter_context(self.reads.listening())
            # Local modules are imported anew for each run, so that nothing in them outlives it.
            stack.enter_context(self.local.importable())
            spec, arenas = unpack(order.spec), self.arenas
            self.reads.declare(spec)
            agents = arenas.registry
            if spec.plugins or not spec.modules.isdisjoint(self.local.files):
                seed_run(spec, job.seed, Stream.IMPORT)
                agents = agents.extended(self.local, spec.plugins)
            if spec.local_env:
                arenas = stack.enter_context(contextlib.closing(Arenas(agents)))
            wrapped: list[Env] = []

            def tap(env: Env) -> Env:
                wrapped.append(env)
                return env

            engine, report = self.setting.engine, watchdog.report
            result, arrays = run(
                arenas, spec, job.seed, engine, agents=agents, report=report, tap=tap
            )
            if wrapped and spec.wrappers:
                arrays = {**arrays, **state_of(wrapped[0], Metered)}
            inputs = self.reads.inputs(spec)
        packed = {name: np.array(array, order="C") for name, array in arrays.items()}
        policy = safetensors.numpy.save(packed) if packed else None
        return Finished(job, result, policy, inputs=inputs)


@contextlib.contextmanager
def tidying() -> Iterator[None]:
    """Undo the process-wide settings that scripts commonly change, for the next run's sake."""
    streams = sys.stdout, sys.stderr
    with np.errstate():
        yield
    sys.stdout, sys.stderr = streams
    forget_classes()
    if torch := sys.modules.get("torch"):
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        torch.set_num_threads(1)


@contextlib.contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Send all output, that of C libraries and of a crash too, to a file; keep it if not empty."""
    original = os.dup(2)
    with contextlib.suppress(OSError), path.open("wb") as log:  # a full disk fails no run
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    yield
    empty = os.fstat(2).st_size == 0
    for stream in (1, 2):
        os.dup2(original, stream)
    os.close(original)
    if empty:
        path.unlink(missing_ok=True)


def main() -> None:
    receive, send = connect()
    worker = Worker(receive(), send)
    try:
        worker.check_code(starting=True)
        while True:
            send(None)
            worker.serve(receive())
    except Refused as refusal:
        send(refusal)
