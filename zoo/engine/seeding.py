"""A run's random streams, and the global generators that other people's code draws from."""

import contextlib
import enum
import functools
import importlib
import random
import sys
from collections.abc import Iterator

import numpy as np

from zoo.compiler import generators
from zoo.config.spec import RunSpec


class Stream(enum.IntEnum):
    AGENT = 0
    TRAINING = 1  # the training environment
    EVALUATION = 2  # the scoring environment
    POLICY = 3  # the deployed policy's draws
    GLOBAL = 4  # global generators while training
    GLOBAL_EVALUATION = 5
    CONSTRUCTION = 6  # global generators while an environment is made
    SPACES = 7
    IMPORT = 8  # global generators while local modules are imported


@functools.lru_cache(2**14)  # all agents and matchups ask for the same few
def derive(seed: int, stream: Stream, point: int = 0) -> int:
    """An independent seed for one purpose, and for one point of the curve."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, point))
    return int(sequence.generate_state(1, np.uint32)[0])  # many environments take only 32 bits


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    generators.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def seed_run(spec: RunSpec, seed: int, stream: Stream) -> None:
    if spec.uses_torch:  # imported later, its generator would miss the seed
        importlib.import_module("torch")
    seed_globals(derive(seed, stream))


@contextlib.contextmanager
def own_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for a block, and then put them back as they were."""
    torch = sys.modules.get("torch")
    python, numpy, numba = random.getstate(), np.random.get_state(), generators.get_state()
    pytorch = torch and torch.get_rng_state()
    seed_globals(seed)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        generators.set_state(numba)
        if torch:
            torch.set_rng_state(pytorch)


@contextlib.contextmanager
def own_compiled_globals(seed: int) -> Iterator[None]:
    """The same, far more cheaply, for a block in which only compiled code can draw."""
    numba = generators.get_state()
    generators.seed(seed)
    try:
        yield
    finally:
        generators.set_state(numba)
