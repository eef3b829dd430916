"""Works through a queue with worker processes on this machine."""

import contextlib
import threading
from collections.abc import Iterator

from zoo.interface.errors import BadInput
from zoo.processes.cpus import usable_cpus
from zoo.scheduler.job_queue import JobQueue
from zoo.scheduler.messages import Refused, WorkerSetup
from zoo.scheduler.worker_client import WorkerClient


@contextlib.contextmanager
def local_pool(queue: JobQueue, setup: WorkerSetup, workers: int | None) -> Iterator[None]:
    hands = [WorkerClient(setup) for _ in range(min(workers or usable_cpus(), len(queue.waiting)))]

    def work(hand: WorkerClient) -> None:
        try:
            queue.staff(hand.perform)
        except Refused as refusal:
            problem = f"a worker was refused: {refusal}."
            fix = "If installed code has changed since the command started, run it again."
            queue.close(BadInput(f"{problem} {fix} Finished runs are kept."))
        except BaseException as error:
            queue.close(error)

    threads = [threading.Thread(target=work, args=(hand,), daemon=True) for hand in hands]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        queue.close()
        for hand in hands:
            hand.dismiss()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
