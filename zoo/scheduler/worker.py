"""The main program of a worker process. It does one run at a time, each with its own log."""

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
from zoo.provenance.file_reads import FileReads
from zoo.records.result import Result
from zoo.records.spec import PackedSpec
from zoo.registry.plugins import Registry
from zoo.scheduler.messages import FinishedRun, Job, JobBatch, WorkerRefused, WorkerSetup
from zoo.scheduler.run_timer import RunTimer

REQUEUE_SECONDS = 0.5  # after this, the rest of a batch is requeued for idle workers to share


class Worker:
    def __init__(self, setup: WorkerSetup, send: Callable[[Any], None]) -> None:
        self.setup, self.local, self.send = setup, setup.local, send
        self.reads = FileReads(self.local)
        self.stand_ins = StandInCache(Registry())
        self.timer = RunTimer(send)
        self.unimported = set(setup.installed.modules)
        self.modules_seen = 0
        self.keys_seen: set[str] = set()
        self.is_patched = False  # a run has monkey-patched a library, so no run may follow it

    def check_code(self, *, starting: bool = False) -> None:
        """Raise WorkerRefused if installed code differs from the code behind the keys.

        A module can be edited on disk before it is imported, so each new import is checked too.
        """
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
            raise WorkerRefused("; ".join(sorted(found)[:3]) + "; and more" * (len(found) > 3))

    def run_batch(self, batch: JobBatch) -> None:
        began = time.monotonic()
        for job, packed in batch.items():
            finished = self.run_logged(job, packed)
            self.check_code()
            if job.key not in self.keys_seen:
                self.keys_seen.add(job.key)
                self.is_patched |= bool(patches.changed_names(patches.constant))
            self.send(replace(finished, replace_worker=self.is_patched))
            if self.is_patched or time.monotonic() > began + REQUEUE_SECONDS:
                break

    def run_logged(self, job: Job, packed: PackedSpec) -> FinishedRun:
        """Run a job with its output sent to its log. Any exception becomes a failed result."""
        log = self.setup.folder / job.log
        with logging_to(log), restoring_globals():
            try:
                finished = self.run_job(job, packed)
            except BaseException as error:
                with contextlib.suppress(OSError, ValueError):
                    traceback.print_exc(file=sys.__stderr__)
                cause = explain_failure(error) or summarise(error)
                finished = FinishedRun(job, Result(status="failed", error=cause[:500]))
        result = replace(finished.result, log=job.log) if log.exists() else finished.result
        return replace(finished, result=result, seconds=self.timer.clock.seconds)

    def run_job(self, job: Job, packed: PackedSpec) -> FinishedRun:
        timer = self.timer
        with contextlib.ExitStack() as stack:
            stack.enter_context(timer.watching(job, packed.timeout))
            stack.enter_context(on_compile(timer.pause, timer.resume))
            self.reads.start_run()
            # Local modules are imported anew for each run, so that nothing in them outlives it.
            stack.enter_context(self.local.importable())
            spec, cache = unpack(packed.content), self.stand_ins
            self.reads.declare(spec)
            agents = cache.registry
            patches.accept_changes()
            if spec.plugins or not spec.modules.isdisjoint(self.local.files):
                agents = with_plugins(agents, self.local, spec, job.seed)
                self.is_patched = bool(patches.changed_names())
            if spec.env_modules or self.is_patched:
                known_faults = cache.known_faults if not self.is_patched else None
                cache = stack.enter_context(contextlib.closing(StandInCache(agents, known_faults)))
            engine, report = self.setup.engine, timer.report
            result, arrays = run(cache, spec, job.seed, engine, agents=agents, report=report)
            inputs = self.reads.inputs(spec)
        contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
        policy = safetensors.numpy.save(contiguous) if contiguous else None
        return FinishedRun(job, result, policy, inputs=inputs)


@contextlib.contextmanager
def restoring_globals() -> Iterator[None]:
    """Undo the process-wide settings that scripts often change, so the next run starts clean."""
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
    """Send all output, including that of C libraries and crashes, to a file. Delete it if empty."""
    original = os.dup(2)
    with contextlib.suppress(OSError), path.open("wb") as log:  # a full disk must not fail a run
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
            send(None)  # ready for a batch
            worker.run_batch(receive())
    except WorkerRefused as refusal:
        send(refusal)
