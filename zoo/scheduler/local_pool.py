"""Works through a backlog with worker processes on this machine."""

import contextlib
import threading
from collections.abc import Iterator

from zoo.interface.errors import BadInput
from zoo.scheduler.job_queue import Backlog
from zoo.scheduler.messages import Refused, Setting
from zoo.scheduler.worker_client import Hand


def usable_cpus() -> int:
    """Within this process's affinity mask and its container's quota."""
    import loky

    return int(loky.cpu_count())


@contextlib.contextmanager
def local_crew(backlog: Backlog, setting: Setting, workers: int | None) -> Iterator[None]:
    hands = [Hand(setting) for _ in range(min(workers or usable_cpus(), len(backlog.waiting)))]

    def work(hand: Hand) -> None:
        try:
            backlog.staff(hand.perform)
        except Refused as refusal:
            problem = f"a worker was refused: {refusal}."
            fix = "If installed code has changed since the command started, run it again."
            backlog.close(BadInput(f"{problem} {fix} Finished runs are kept."))
        except BaseException as error:
            backlog.close(error)

    threads = [threading.Thread(target=work, args=(hand,), daemon=True) for hand in hands]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        backlog.close()
        for hand in hands:
            hand.dismiss()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
