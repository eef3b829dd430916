"""Works through a queue on a Dask cluster, whose workers may come and go."""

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
from zoo.scheduler.messages import Batch, FinishedRun, Job, Refused, WorkerSetup
from zoo.scheduler.worker_client import Listener

POLL = 1.0  # seconds between looks at the cluster
MAX_LOSSES = 3  # a run that was alone on this many workers as they died is taken for the cause


class Lost(Exception):
    """A Dask worker went away."""


@contextlib.contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A client as it is, or a new one for a scheduler's address."""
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
    cluster = Cluster(queue, setup, client)
    threading.Thread(target=cluster.oversee, daemon=True).start()
    try:
        yield
    finally:
        queue.close()
        ending = threading.Thread(target=cluster.broadcast, args=(dask_worker.end,), daemon=True)
        ending.start()
        ending.join(POLL)  # a worker that does not answer ends its shift when the lease runs out


class Cluster:
    def __init__(self, queue: JobQueue, setup: WorkerSetup, client: Any) -> None:
        self.queue, self.setup, self.client = queue, setup, client
        self.token = uuid.uuid4().hex
        self.present: dict[str, int] = {}  # the threads of each Dask worker, by address
        self.enlisted: set[str] = set()
        self.refusals: dict[str, str] = {}
        self.losses: Counter[Job] = Counter()

    def oversee(self) -> None:
        try:
            before = None
            while not self.queue.over.is_set():
                self.present = self.client.nthreads()
                if not self.present and before != self.present:
                    self.queue.note("Waiting for the cluster to have a worker")
                if self.present and self.present.keys() <= self.refusals.keys():
                    reasons = (self.refusals[address] for address in self.present)
                    raise BadInput("\n".join(["Every Dask worker was refused.", *reasons]))
                for address in self.present.keys() - self.enlisted:
                    self.enlisted.add(address)
                    threading.Thread(target=self.employ, args=(address,), daemon=True).start()
                threading.Thread(target=self.renew, daemon=True).start()
                before = self.present
                self.queue.over.wait(POLL)
        except BadInput as error:
            self.queue.close(error)
        except Exception as error:
            problem = f"The Dask scheduler was lost: {summarise(error)}. Finished runs are kept."
            self.queue.close(BadInput(problem))

    def broadcast(self, function: Any) -> dict[str, Any]:
        workers = list((self.enlisted & self.present.keys()) - self.refusals.keys())
        with contextlib.suppress(Exception):  # `oversee` will notice a scheduler that is gone
            if workers:
                return dict(
                    self.client.run(function, self.token, workers=workers, on_error="ignore")
                )
        return {}

    def renew(self) -> None:
        for pulses in self.broadcast(dask_worker.renew).values():
            for pulse in pulses:
                self.queue.hear(pulse)

    def employ(self, address: str) -> None:
        """Until the worker is lost. If it is there again after that, it is vetted again."""
        count = self.present.get(address, 1)
        try:
            self.client.run(dask_worker.begin, self.token, self.setup, count, workers=[address])
        except OSError:
            count = 0
        except Exception as error:
            self.refuse(address, error)
            return
        seats = [
            threading.Thread(target=self.feed_worker, args=(address, seat), daemon=True)
            for seat in range(count)
        ]
        for thread in seats:
            thread.start()
        for thread in seats:
            thread.join()
        if address not in self.refusals and not self.queue.over.is_set():
            self.queue.note(f"Lost the worker {address}. Its runs are done again.")
            self.enlisted.discard(address)

    def refuse(self, address: str, error: Exception) -> None:
        cause = error if isinstance(error, Refused) else summarise(error)
        self.refusals[address] = f"The worker {address} is refused: {cause}"
        if not self.present.keys() <= self.refusals.keys():
            self.queue.note(self.refusals[address])

    def feed_worker(self, address: str, seat: int) -> None:
        try:
            self.queue.staff(functools.partial(self.perform, address, seat))
        except Refused as refusal:
            self.refuse(address, refusal)
        except (Lost, dask_worker.Lapsed):
            pass
        except BaseException as error:
            self.queue.close(error)

    def perform(self, address: str, seat: int, batch: Batch, tell: Listener) -> None:
        from distributed import KilledWorker

        work = functools.partial(dask_worker.perform, self.token, seat, batch)
        future = self.client.submit(work, workers=[address], key=f"zoo-{uuid.uuid4().hex}")
        try:
            while address in self.present and not self.queue.over.is_set():
                with contextlib.suppress(TimeoutError):
                    for finished, log in future.result(POLL):
                        self.keep_log(finished.job, log)
                        tell(finished)
                    return
        except (CancelledError, KilledWorker):
            pass
        future.cancel()
        self.blame(batch, tell)
        raise Lost

    def blame(self, batch: Batch, tell: Listener) -> None:
        job, *others = batch
        self.losses[job] += not others
        if self.losses[job] >= MAX_LOSSES:
            error = f"{MAX_LOSSES} Dask workers in turn were lost while they ran it"
            tell(FinishedRun(job, Result(status="failed", error=error)))

    def keep_log(self, job: Job, log: bytes | None) -> None:
        path = self.setup.folder / job.log
        with contextlib.suppress(OSError):
            if log is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(log)
