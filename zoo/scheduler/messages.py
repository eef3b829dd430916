"""What passes between the coordinating process and a worker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from zoo.importing.local_code import LocalCode
from zoo.provenance.code import Installed
from zoo.records.result import Result


class Job(NamedTuple):
    key: str
    seed: int

    @property
    def log(self) -> str:
        """Relative to the results folder."""
        return f"logs/{self.key[:12]}{self.key[32:]}-{self.seed}.log"


@dataclass(frozen=True)
class Setting:
    """What every run of one command shares."""

    folder: Path
    engine: str
    local: LocalCode
    installed: Installed


class Order(NamedTuple):
    spec: bytes
    timeout: float | None
    patience: float
    exclusive: bool = False  # no other such run may go on at the same time


@dataclass(frozen=True)
class Batch:
    jobs: list[Job]
    orders: dict[str, Order]  # by key


class Pulse(NamedTuple):
    """The run under way has got further."""

    job: Job
    share: float
    seconds: float
    training: bool  # rather than setting up or compiling


@dataclass(frozen=True)
class Finished:
    job: Job
    result: Result
    policy: bytes | None = None  # as safetensors
    seconds: float = 0.0
    inputs: dict[str, str] = field(default_factory=dict)  # the data that it read, with digests
    is_last: bool = False  # its worker must be replaced


class Refused(Exception):
    """A worker's code is not what the keys were made from. The message says what differs."""
