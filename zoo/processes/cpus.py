"""Counts the CPUs that are available for workers."""

import contextlib
import math
import os
import sys
from pathlib import Path

# A container's quota and period, in version 2 and in version 1 of Linux's control groups.
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cpus() -> int:
    """The number of CPUs that this process may run on, capped by its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for files in QUOTA_FILES:
        with contextlib.suppress(OSError):
            quota, period = " ".join((CGROUP / name).read_text() for name in files).split()
            if quota.isdecimal():  # no quota is written as "max" or -1
                return min(cpus, math.ceil(int(quota) / int(period)))
    return cpus
