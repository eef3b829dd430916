"""Checks that a device exists, without importing PyTorch into the validating process."""

import functools
import re
import subprocess
import sys

from zoo import Unsuitable


@functools.cache
def count_gpus() -> int:
    if torch := sys.modules.get("torch"):
        return int(torch.cuda.device_count())
    program = "import torch; print(torch.cuda.device_count())"
    asked = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, check=True)
    return int(asked.stdout.split()[-1])


def require_device(device: str) -> None:
    if device == "cpu":
        return
    if not (gpu := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise Unsuitable(f"'device' must be cpu, cuda or cuda:N, not '{device}'")
    if int(gpu[1] or 0) >= count_gpus():
        found = f"only {count_gpus()}" if count_gpus() else "none"
        raise Unsuitable(f"'device: {device}' needs a GPU, and PyTorch finds {found}. Use 'cpu'")
