"""Runs the queue's jobs on a Dask cluster, whose workers may come and go."""

import contextlib
import functools
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from zoo.interface.errors import BadInput, summarise
from zoo.records.result import Result
from zoo.scheduler import dask_worker
from zoo.scheduler.job_queue import JobQueue
from zoo.scheduler.messages import FinishedRun, Job, JobBatch, WorkerRefused, WorkerSetup
from zoo.scheduler.worker_client import Listener

POLL_SECONDS = 1.0  # between checks of which workers the cluster has
MAX_LOSSES = 3  # a job fails once this many workers have died while running only that job


class WorkerLost(Exception):
    """A Dask worker died or left the cluster."""


@contextlib.contextmanager
def connect_to(cluster: Any) -> Iterator[Any]:
    """Yield a Dask client. `cluster` is a client already, a scheduler's address, or None."""
    if not isinstance(cluster, str):
        yield cluster
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("a cluster needs Dask: install zoo with its 'dask' extra") from None
    try:
        client = Client(cluster, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {cluster}: {summarise(error)}") from None
    with client:
        yield client


@contextlib.contextmanager
def dask_pool(queue: JobQueue, setup: WorkerSetup, client: Any) -> Iterator[None]:
    """Feed the queue's jobs to the cluster until the block ends."""
    pool = DaskPool(queue, setup, client)
    threading.Thread(target=pool.monitor, daemon=True).start()
    try:
        yield
    finally:
        queue.close()
        cleanup = threading.Thread(target=pool.broadcast, args=(dask_worker.end,), daemon=True)
        cleanup.start()
        cleanup.join(POLL_SECONDS)  # a worker that does not answer cleans up when its lease expires


class DaskPool:
    """Keeps one local thread for each thread of each Dask worker, to send it jobs."""

    def __init__(self, queue: JobQueue, setup: WorkerSetup, client: Any) -> None:
        self.queue, self.setup, self.client = queue, setup, client
        self.token = uuid.uuid4().hex  # identifies this command to the Dask workers
        self.thread_counts: dict[str, int] = {}  # by the address of each current Dask worker
        self.served: set[str] = set()  # the addresses that `serve_worker` has been started for
        self.refusals: dict[str, str] = {}
        self.losses: Counter[Job] = Counter()

    def monitor(self) -> None:
        """Start serving workers as they join, and renew their leases, until the queue closes."""
        try:
            previous = None
            while not self.queue.closed.is_set():
                self.thread_counts = self.client.nthreads()
                if not self.thread_counts and previous != self.thread_counts:
                    self.queue.note("Waiting for the cluster to have a worker")
                if self.thread_counts and self.thread_counts.keys() <= self.refusals.keys():
                    reasons = (self.refusals[address] for address in self.thread_counts)
                    raise BadInput("\n".join(["Every Dask worker was refused.", *reasons]))
                for address in self.thread_counts.keys() - self.served:
                    self.served.add(address)
                    threading.Thread(target=self.serve_worker, args=(address,), daemon=True).start()
                threading.Thread(target=self.renew, daemon=True).start()
                previous = self.thread_counts
                self.queue.closed.wait(POLL_SECONDS)
        except BadInput as error:
            self.queue.close(error)
        except Exception as error:
            problem = f"The Dask scheduler was lost: {summarise(error)}. Finished runs are kept."
            self.queue.close(BadInput(problem))

    def broadcast(self, function: Any) -> dict[str, Any]:
        """Call `function` on every accepted worker, and return the results by address."""
        workers = list((self.served & self.thread_counts.keys()) - self.refusals.keys())
        with contextlib.suppress(Exception):  # `monitor` will notice a scheduler that is gone
            if workers:
                return dict(
                    self.client.run(function, self.token, workers=workers, on_error="ignore")
                )
        return {}

    def renew(self) -> None:
        for heartbeats in self.broadcast(dask_worker.renew).values():
            for heartbeat in heartbeats:
                self.queue.record(heartbeat)

    def serve_worker(self, address: str) -> None:
        """Check a worker's code and send it jobs until it is lost.

        If the worker comes back, `monitor` calls this again, so its code is checked again.
        """
        count = self.thread_counts.get(address, 1)
        try:
            self.client.run(dask_worker.begin, self.token, self.setup, count, workers=[address])
        except OSError:
            count = 0
        except Exception as error:
            self.refuse(address, error)
            return
        threads = [
            threading.Thread(target=self.feed_slot, args=(address, slot), daemon=True)
            for slot in range(count)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if address not in self.refusals and not self.queue.closed.is_set():
            self.queue.note(f"Lost the worker {address}. Its unfinished runs will be repeated.")
            self.served.discard(address)

    def refuse(self, address: str, error: Exception) -> None:
        cause = error if isinstance(error, WorkerRefused) else summarise(error)
        self.refusals[address] = f"The worker {address} is refused: {cause}"
        if not self.thread_counts.keys() <= self.refusals.keys():
            self.queue.note(self.refusals[address])

    def feed_slot(self, address: str, slot: int) -> None:
        try:
            self.queue.feed_worker(functools.partial(self.run_batch, address, slot))
        except WorkerRefused as refusal:
            self.refuse(address, refusal)
        except (WorkerLost, dask_worker.LeaseExpired):
            pass
        except BaseException as error:
            self.queue.close(error)

    def run_batch(self, address: str, slot: int, batch: JobBatch, listener: Listener) -> None:
        from distributed import KilledWorker

        work = functools.partial(dask_worker.run_batch, self.token, slot, batch)
        future = self.client.submit(work, workers=[address], key=f"zoo-{uuid.uuid4().hex}")
        try:
            while address in self.thread_counts and not self.queue.closed.is_set():
                with contextlib.suppress(TimeoutError):
                    for finished, log in future.result(POLL_SECONDS):
                        self.save_log(finished.job, log)
                        listener(finished)
                    return
        except (CancelledError, KilledWorker):
            pass
        future.cancel()
        self.count_loss(batch, listener)
        raise WorkerLost

    def count_loss(self, batch: JobBatch, listener: Listener) -> None:
        """Fail a job that seems to be what kills the workers."""
        job, *others = batch
        if not others:
            self.losses[job] += 1
        if self.losses[job] >= MAX_LOSSES:
            error = f"{MAX_LOSSES} Dask workers in turn were lost while they ran it"
            listener(FinishedRun(job, Result(status="failed", error=error)))

    def save_log(self, job: Job, log: bytes | None) -> None:
        path = self.setup.folder / job.log
        with contextlib.suppress(OSError):
            if log is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(log)
