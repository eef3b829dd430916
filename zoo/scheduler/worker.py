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

from zoo.compiler import explain_failure, on_compile
from zoo.engine.run import run, with_plugins
from zoo.engine.stand_ins.selection import StandInCache
from zoo.importing import patches
from zoo.importing.serialisation import forget_classes, unpack
from zoo.interface.errors import summarise
from zoo.processes.child import connect
from zoo.provenance.code import Sources, other_versions
from zoo.provenance.file_reads import Reads
from zoo.records.result import Result
from zoo.records.spec import PackedSpec
from zoo.registry.plugins import Registry
from zoo.scheduler.messages import Batch, FinishedRun, Job, Refused, WorkerSetup
from zoo.scheduler.watchdog import Watchdog

BATCH_SECONDS = 0.5  # after which the rest of a batch goes back, for idle workers to share


class Worker:
    def __init__(self, setup: WorkerSetup, send: Callable[[Any], None]) -> None:
        self.setup, self.local, self.send = setup, setup.local, send
        self.reads = Reads(self.local)
        self.stand_ins = StandInCache(Registry())
        self.watchdog = Watchdog(send)
        self.unimported = set(setup.installed.modules)
        self.modules_seen = 0
        self.keys_seen: set[str] = set()
        self.is_patched = False  # a run has changed a library, so no other may follow it here

    def check_code(self, *, starting: bool = False) -> None:
        """Installed code is read from disk as it is imported, and may have been edited by then."""
        if len(sys.modules) == self.modules_seen:
            return
        expected, self.modules_seen = self.setup.installed, len(sys.modules)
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
        for job, packed in batch.items():
            finished = self.work(job, packed)
            self.check_code()
            if job.key not in self.keys_seen:
                self.keys_seen.add(job.key)
                self.is_patched |= bool(patches.found(patches.constant))
            self.send(replace(finished, is_last=self.is_patched))
            if self.is_patched or time.monotonic() > began + BATCH_SECONDS:
                break

    def work(self, job: Job, packed: PackedSpec) -> FinishedRun:
        log = self.setup.folder / job.log
        with logging_to(log), tidying():
            try:
                finished = self.attempt(job, packed)
            except BaseException as error:
                with contextlib.suppress(OSError, ValueError):
                    traceback.print_exc(file=sys.__stderr__)
                cause = explain_failure(error) or summarise(error)
                finished = FinishedRun(job, Result(status="failed", error=cause[:500]))
        result = replace(finished.result, log=job.log) if log.exists() else finished.result
        return replace(finished, result=result, seconds=self.watchdog.clock.seconds)

    def attempt(self, job: Job, packed: PackedSpec) -> FinishedRun:
        watchdog = self.watchdog
        with contextlib.ExitStack() as stack:
            stack.enter_context(watchdog.watching(job, packed.timeout))
            stack.enter_context(on_compile(watchdog.pause, watchdog.resume))
            stack.enter_context(self.reads.listening())
            # Local modules are imported anew for each run, so that nothing in them outlives it.
            stack.enter_context(self.local.importable())
            spec, cache = unpack(packed.content), self.stand_ins
            self.reads.declare(spec)
            agents = cache.registry
            patches.accept_changes()
            if spec.plugins or not spec.modules.isdisjoint(self.local.files):
                agents = with_plugins(agents, self.local, spec, job.seed)
                self.is_patched = bool(patches.found())
            if spec.env_modules or self.is_patched:
                known_faults = cache.known_faults if not self.is_patched else None
                cache = stack.enter_context(contextlib.closing(StandInCache(agents, known_faults)))
            engine, report = self.setup.engine, watchdog.report
            result, arrays = run(cache, spec, job.seed, engine, agents=agents, report=report)
            inputs = self.reads.inputs(spec)
        contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
        policy = safetensors.numpy.save(contiguous) if contiguous else None
        return FinishedRun(job, result, policy, inputs=inputs)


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
