"""A run's random streams, and the global generators that other people's code draws from."""

import contextlib
import enum
import functools
import importlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.records.spec import RunSpec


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
    CHOICE = 9  # the episodes that choose between a policy's mode and its distribution
    CHOICE_POLICY = 10  # the policy's draws in those
    GLOBAL_CHOICE = 11
    AUDIT = 12  # the episodes that check a stand-in along the final policy's path


@functools.lru_cache(2**14)  # all agents and matchups ask for the same few
def derive(seed: int, stream: Stream, point: int = 0) -> int:
    """An independent seed for one purpose, and for one point of the curve."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, point))
    return int(sequence.generate_state(1, np.uint32)[0])  # many environments take only 32 bits


def numba_generators() -> Any:
    """None in a process that has no use for Numba, which is slow to import."""
    if "numba" not in sys.modules:
        return None
    from zoo.compiler import generators

    return generators


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if numba := numba_generators():
        numba.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed_all(seed)


def seed_run(spec: RunSpec, seed: int, stream: Stream) -> None:
    if spec.uses_torch:  # imported later, its generator would miss the seed
        importlib.import_module("torch")
    seed_globals(derive(seed, stream))


@contextlib.contextmanager
def own_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for a block, and then put them back as they were."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if numba := numba_generators():
            undo.callback(numba.set_state, numba.get_state())
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            elif torch.cuda.is_available():  # asking for its state would start the GPU
                undo.callback(torch.cuda.manual_seed_all, torch.initial_seed())
        seed_globals(seed)
        yield


@contextlib.contextmanager
def own_compiled_globals(seed: int) -> Iterator[None]:
    """The same, far more cheaply, for a block in which only compiled code can draw."""
    numba = numba_generators()
    state = numba.get_state()
    numba.seed(seed)
    try:
        yield
    finally:
        numba.set_state(state)
