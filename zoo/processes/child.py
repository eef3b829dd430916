"""Child processes that exchange pickles with this process, and never outlive it.

`multiprocessing` does not fit: it runs the caller's script again in each child, cannot start a
child inside a Dask worker, and leaves the children of a killed process running.
"""

import contextlib
import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.processes import out_of_memory

# Each child uses one thread, or parallel runs would slow each other down. The fixed hash seed makes
# the order of sets reproducible.
ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
}
# Extra seconds for imports and constructors, which do not count against `timeout` or `patience`.
SET_UP_ALLOWANCE = 120
TICK = 0.25  # seconds between checks of a child's deadline and memory


class ChildEnded(Exception):
    """The child process has ended. The message says how."""


class Child:
    """A process that runs `module.main()`, which must call `connect`.

    Any processes that the child starts end with it.
    """

    def __init__(self, module: str) -> None:
        search_path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        child_end, self.lifeline = os.pipe()
        passed = [child_end] if sys.platform == "linux" else []
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {module} import main; main()", *map(str, passed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ENVIRONMENT, "PYTHONPATH": search_path},
            pass_fds=passed,
            start_new_session=True,
        )
        os.close(child_end)
        self.kill_reason: str | None = None
        # When to kill the child, on the monotonic clock, and the reason to give.
        self.deadline: tuple[float, str] | None = None
        threading.Thread(target=self.watch, daemon=True).start()

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # the child is dead; `receive` says why
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout is not None
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self.process.stdout.close()
            status = self.process.wait()
        if status >= 0:
            raise ChildEnded(self.kill_reason or f"its process exited with status {status}")
        hint = ", perhaps because memory ran out" if status == -9 else ""
        cause = f"its process died of {signal.Signals(-status).name}{hint}"
        raise ChildEnded(self.kill_reason or cause)

    def kill(self, reason: str = "it was stopped") -> None:
        if self.process.poll() is None:
            self.kill_reason = reason
            self.kill_group()

    def kill_group(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)

    def watch(self) -> None:
        """Enforce the deadline and the memory limit until the child ends, and then clean up."""
        while self.process.poll() is None:
            if (deadline := self.deadline) and time.monotonic() > deadline[0]:
                self.ask_for_traceback()
                self.kill(deadline[1])
            if reason := out_of_memory.reason_to_kill(self.process.pid):
                self.kill(reason)
            time.sleep(TICK)
        self.kill_group()
        out_of_memory.forget(self.process.pid)
        os.close(self.lifeline)
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def ask_for_traceback(self) -> None:
        if sys.platform != "win32":
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(TICK)


def connect() -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """In a child process, return the functions that receive from and send to the parent.

    The pipes are moved off the standard streams, so other code reads nothing from standard input,
    and what it prints goes to standard error.
    """
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1)
    if sys.platform == "linux":
        import fcntl

        # When the parent's end of this pipe closes, the kernel sends SIGIO, which ends this whole
        # process group even if a thread is stuck holding the GIL.
        lifeline = int(sys.argv.pop())
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        with contextlib.suppress(OSError):  # if memory runs out, Linux should kill this first
            Path("/proc/self/oom_score_adj").write_text("500")
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(incoming))
        os._exit(1)

    def send(message: Any) -> None:
        try:
            outgoing.write(pickle.dumps(message))
            outgoing.flush()
        except BrokenPipeError:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    return messages.get, send
