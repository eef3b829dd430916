"""Runs the queue's jobs in worker processes on this machine."""

import contextlib
import threading
from collections.abc import Iterator

from zoo.interface.errors import BadInput
from zoo.processes.cpus import usable_cpus
from zoo.scheduler.job_queue import JobQueue
from zoo.scheduler.messages import WorkerRefused, WorkerSetup
from zoo.scheduler.worker_client import WorkerClient


@contextlib.contextmanager
def local_pool(queue: JobQueue, setup: WorkerSetup, size: int | None) -> Iterator[None]:
    """Feed the queue's jobs to `size` workers (default: one per CPU) until the block ends."""
    count = min(size or usable_cpus(), len(queue.waiting))
    workers = [WorkerClient(setup) for _ in range(count)]

    def work(worker: WorkerClient) -> None:
        try:
            queue.feed_worker(worker.run_batch)
        except WorkerRefused as refusal:
            problem = f"a worker was refused: {refusal}."
            fix = "If installed code has changed since the command started, run it again."
            queue.close(BadInput(f"{problem} {fix} Finished runs are kept."))
        except BaseException as error:
            queue.close(error)

    threads = [threading.Thread(target=work, args=(worker,), daemon=True) for worker in workers]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        queue.close()
        for worker in workers:
            worker.stop()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
