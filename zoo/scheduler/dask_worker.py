"""The code that runs inside a Dask worker.

Each of the Dask worker's threads starts a zoo worker process, as the local pool does. A run
therefore has the same isolation, limits and settings everywhere, and no plugin is ever imported
into Dask's own process.
"""

import asyncio
import shutil
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from zoo.scheduler.messages import FinishedRun, Heartbeat, JobBatch, WorkerSetup
from zoo.scheduler.worker_client import WorkerClient

LEASE_SECONDS = 30  # without a renewal from the command, after which its processes are killed
MAX_LOG_BYTES = 1_000_000  # only this much of the end of a log is sent back


class LeaseExpired(Exception):
    """This Dask worker was restarted, or the command did not renew its lease in time."""


class Lease:
    """One command's worker processes on this Dask worker, one for each slot (thread)."""

    def __init__(self, token: str, setup: WorkerSetup, slots: int) -> None:
        self.token, self.folder = token, Path(tempfile.mkdtemp(prefix="zoo-"))
        (self.folder / "logs").mkdir()
        self.workers = [WorkerClient(replace(setup, folder=self.folder)) for _ in range(slots)]
        self.heartbeats: dict[int, Heartbeat] = {}  # the latest, by slot
        self.renewed, self.ended = time.monotonic(), threading.Event()
        threading.Thread(target=self.end_when_expired, daemon=True).start()

    def end_when_expired(self) -> None:
        while not self.ended.wait(1):
            if time.monotonic() > self.renewed + LEASE_SECONDS:
                end(self.token)


leases: dict[str, Lease] = {}  # by the command's token


async def begin(token: str, setup: WorkerSetup, slots: int) -> None:
    """Start a lease. Raises WorkerRefused if this machine's code or versions differ."""
    end(token)
    lease = leases[token] = Lease(token, setup, slots)
    try:
        await asyncio.to_thread(lease.workers[0].start)
    except BaseException:
        end(token)
        raise


def renew(token: str) -> list[Heartbeat]:
    """Extend a lease, and return the latest heartbeat of each slot."""
    if (lease := leases.get(token)) is None:
        return []
    lease.renewed = time.monotonic()
    return list(lease.heartbeats.values())


def end(token: str) -> None:
    if lease := leases.pop(token, None):
        lease.ended.set()
        for worker in lease.workers:
            worker.stop()
        shutil.rmtree(lease.folder, ignore_errors=True)


def run_batch(token: str, slot: int, batch: JobBatch) -> list[tuple[FinishedRun, bytes | None]]:
    """Run a batch in one slot, and return each finished run with its log."""
    if (lease := leases.get(token)) is None:
        raise LeaseExpired
    done: list[tuple[FinishedRun, bytes | None]] = []

    def record(message: Heartbeat | FinishedRun) -> None:
        if isinstance(message, Heartbeat):
            lease.heartbeats[slot] = message
        else:
            log = message.result.log
            done.append((message, take_log(lease.folder / log) if log else None))

    lease.workers[slot].run_batch(batch, record)
    if lease.ended.is_set():
        raise LeaseExpired
    return done


def take_log(path: Path) -> bytes | None:
    """Return the end of a log file, and delete the file."""
    try:
        with path.open("rb") as log:
            log.seek(max(path.stat().st_size - MAX_LOG_BYTES, 0))
            content = log.read()
        path.unlink()
    except OSError:
        return None
    return content
