"""What runs inside a Dask worker. Each of its threads keeps a worker process, as a local run does.

So a run has the same isolation, limits and settings wherever it goes, and no plugin is ever
imported into Dask's own process.
"""

import asyncio
import shutil
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from zoo.scheduler.messages import Batch, FinishedRun, Heartbeat, WorkerSetup
from zoo.scheduler.worker_client import WorkerClient

LEASE = 30  # seconds without word from the coordinator, after which its processes are ended
MAX_LOG = 1_000_000  # bytes that travel back, from the end of a log


class Lapsed(Exception):
    """This Dask worker no longer has the shift: it was restarted, or the lease ran out."""


class Shift:
    def __init__(self, token: str, setup: WorkerSetup, seats: int) -> None:
        self.token, self.folder = token, Path(tempfile.mkdtemp(prefix="zoo-"))
        (self.folder / "logs").mkdir()
        self.hands = [WorkerClient(replace(setup, folder=self.folder)) for _ in range(seats)]
        self.pulses: dict[int, Heartbeat] = {}  # by seat
        self.renewed, self.ended = time.monotonic(), threading.Event()
        threading.Thread(target=self.end_when_abandoned, daemon=True).start()

    def end_when_abandoned(self) -> None:
        while not self.ended.wait(1):
            if time.monotonic() > self.renewed + LEASE:
                end(self.token)


shifts: dict[str, Shift] = {}


async def begin(token: str, setup: WorkerSetup, seats: int) -> None:
    """Raises Refused if this machine's code or versions differ."""
    end(token)
    shift = shifts[token] = Shift(token, setup, seats)
    try:
        await asyncio.to_thread(shift.hands[0].start)
    except BaseException:
        end(token)
        raise


def renew(token: str) -> list[Heartbeat]:
    if (shift := shifts.get(token)) is None:
        return []
    shift.renewed = time.monotonic()
    return list(shift.pulses.values())


def end(token: str) -> None:
    if shift := shifts.pop(token, None):
        shift.ended.set()
        for hand in shift.hands:
            hand.dismiss()
        shutil.rmtree(shift.folder, ignore_errors=True)


def perform(token: str, seat: int, batch: Batch) -> list[tuple[FinishedRun, bytes | None]]:
    """The finished runs, with their logs."""
    if (shift := shifts.get(token)) is None:
        raise Lapsed
    done: list[tuple[FinishedRun, bytes | None]] = []

    def hear(message: Heartbeat | FinishedRun) -> None:
        if isinstance(message, Heartbeat):
            shift.pulses[seat] = message
        else:
            log = message.result.log
            done.append((message, take_log(shift.folder / log) if log else None))

    shift.hands[seat].perform(batch, hear)
    if shift.ended.is_set():
        raise Lapsed
    return done


def take_log(path: Path) -> bytes | None:
    try:
        with path.open("rb") as log:
            log.seek(max(path.stat().st_size - MAX_LOG, 0))
            content = log.read()
        path.unlink()
    except OSError:
        return None
    return content
