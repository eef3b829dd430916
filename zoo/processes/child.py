"""Child processes that exchange pickles with this one, and never outlive it.

multiprocessing would run the caller's script again in each child, cannot start one inside a Dask
worker, and leaves the children of a killed process behind.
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

import psutil

# Parallel runs throttle each other unless each keeps to one thread; hashing must repeat too.
ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
}
# Seconds for importing and constructing, which `timeout` and `patience` leave out.
SET_UP_ALLOWANCE = 120
TICK = 0.25  # seconds between looks at a child
SCARCE, GREEDY = 0.03, 0.1  # shares of the machine's memory: left free, and held by one child


class ChildEnded(Exception):
    """The child has ended. The message says how."""


class Child:
    """Runs a module's `main`, which calls `connect`. Whatever it starts ends with it."""

    def __init__(self, module: str) -> None:
        search_path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        theirs, self.lifeline = os.pipe()
        passed = [theirs] if sys.platform == "linux" else []
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {module} import main; main()", *map(str, passed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ENVIRONMENT, "PYTHONPATH": search_path},
            pass_fds=passed,
            start_new_session=True,
        )
        os.close(theirs)
        self.verdict: str | None = None  # why it was killed
        self.memory = 0
        self.deadline: tuple[float, str] | None = None  # on the monotonic clock, with a verdict
        living.add(self)
        threading.Thread(target=self.watch, daemon=True).start()

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # `receive` will tell why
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
            raise ChildEnded(self.verdict or f"its process exited with status {status}")
        hint = ", perhaps for want of memory" if status == -9 else ""
        raise ChildEnded(
            self.verdict or f"its process died of {signal.Signals(-status).name}{hint}"
        )

    def kill(self, verdict: str = "it was stopped") -> None:
        if self.process.poll() is None:
            self.verdict = verdict
            self.kill_group()

    def kill_group(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)

    def watch(self) -> None:
        while self.process.poll() is None:
            if (deadline := self.deadline) and time.monotonic() > deadline[0]:
                self.ask_for_traceback()
                self.kill(deadline[1])
            self.guard_memory()
            time.sleep(TICK)
        self.kill_group()
        living.discard(self)
        os.close(self.lifeline)
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def ask_for_traceback(self) -> None:
        if sys.platform != "win32":
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(TICK)

    def guard_memory(self) -> None:
        """End the largest child before the machine swaps itself to a halt."""
        with contextlib.suppress(psutil.Error):
            self.memory = psutil.Process(self.process.pid).memory_info().rss
        machine = psutil.virtual_memory()
        largest = max(child.memory for child in list(living))
        at_fault = self.memory >= max(largest, GREEDY * machine.total)
        if at_fault and machine.available < SCARCE * machine.total:
            self.kill(f"it ran out of memory, at {self.memory / 1e9:.1f} GB")


living: set[Child] = set()


def connect() -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """In the child: functions that receive and send. Other code finds nothing on standard input."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1)
    if sys.platform == "linux":
        import fcntl

        # As the parent's end closes, the kernel ends this whole group, whatever holds the GIL.
        lifeline = int(sys.argv.pop())
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        with contextlib.suppress(OSError):  # and where memory runs out, it picks this process first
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
