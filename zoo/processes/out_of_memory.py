"""Chooses the child process to kill when the machine is about to run out of memory."""

import contextlib

import psutil

# With less than the first fraction of the machine's memory free, the largest child is killed if it
# holds more than the second.
MIN_FREE_MEMORY, LARGE_CHILD_MEMORY = 0.03, 0.1

bytes_by_pid: dict[int, int] = {}  # of the running children, as last measured


def reason_to_kill(pid: int) -> str | None:
    """Measure a child's memory, and return why it must be killed, if it must."""
    with contextlib.suppress(psutil.Error):
        bytes_by_pid[pid] = psutil.Process(pid).memory_info().rss
    used, machine = bytes_by_pid.get(pid, 0), psutil.virtual_memory()
    at_fault = used >= max([*bytes_by_pid.values(), LARGE_CHILD_MEMORY * machine.total])
    if at_fault and machine.available < MIN_FREE_MEMORY * machine.total:
        return f"it ran out of memory, at {used / 1e9:.1f} GB"
    return None


def forget(pid: int) -> None:
    bytes_by_pid.pop(pid, None)
