"""The messages between the command's own process and a worker process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from zoo.importing.local_code import LocalCode
from zoo.provenance.code import InstalledCode
from zoo.records.result import Result
from zoo.records.spec import PackedSpec


class Job(NamedTuple):
    """A run to be done: the key of its settings, and its seed."""

    key: str
    seed: int

    @property
    def log(self) -> str:
        """The path of the run's log, relative to the results folder."""
        return f"logs/{self.key[:12]}{self.key[32:]}-{self.seed}.log"


@dataclass(frozen=True)
class WorkerSetup:
    """The settings that all runs of one command share."""

    folder: Path
    engine: str
    local: LocalCode
    installed: InstalledCode


JobBatch = dict[Job, PackedSpec]  # the jobs that a worker gets at once, in order


class Heartbeat(NamedTuple):
    """A worker's report that its current run has made progress."""

    job: Job
    progress: float  # the fraction of the budget that is spent
    seconds: float
    training: bool  # False while it sets up or compiles


@dataclass(frozen=True)
class FinishedRun:
    job: Job
    result: Result
    policy: bytes | None = None  # as safetensors
    seconds: float = 0.0
    inputs: dict[str, str] = field(default_factory=dict)  # digests of the data files it read
    replace_worker: bool = False  # the worker must not be used for another run


class WorkerRefused(Exception):
    """A worker's code differs from the code behind the keys. The message says how."""
