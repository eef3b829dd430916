"""What passes between the coordinating process and a worker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from zoo.importing.local_code import LocalCode
from zoo.provenance.code import InstalledCode
from zoo.records.result import Result
from zoo.records.spec import PackedSpec


class Job(NamedTuple):
    key: str
    seed: int

    @property
    def log(self) -> str:
        """Relative to the results folder."""
        return f"logs/{self.key[:12]}{self.key[32:]}-{self.seed}.log"


@dataclass(frozen=True)
class WorkerSetup:
    """What every run of one command shares."""

    folder: Path
    engine: str
    local: LocalCode
    installed: InstalledCode


Batch = dict[Job, PackedSpec]  # the jobs that a worker gets at once, in order


class Heartbeat(NamedTuple):
    """The run under way has got further."""

    job: Job
    share: float
    seconds: float
    training: bool  # rather than setting up or compiling


@dataclass(frozen=True)
class FinishedRun:
    job: Job
    result: Result
    policy: bytes | None = None  # as safetensors
    seconds: float = 0.0
    inputs: dict[str, str] = field(default_factory=dict)  # the data that it read, with digests
    is_last: bool = False  # its worker must be replaced


class Refused(Exception):
    """A worker's code is not what the keys were made from. The message says what differs."""
