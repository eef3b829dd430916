"""Seeds and restores the global random generators of Python, NumPy, Numba and PyTorch."""

import contextlib
import importlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.records.spec import RunSpec
from zoo.seeding.streams import Stream, derive


def numba_generators() -> Any:
    """The module for Numba's generators, or None if Numba, which is slow to import, is unused."""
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
    """Seed the global generators from one of a run's streams."""
    if spec.uses_torch:  # if PyTorch were imported later, it would miss the seed
        importlib.import_module("torch")
    seed_globals(derive(seed, stream))


@contextlib.contextmanager
def isolated_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for a block, and then restore their states."""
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
def isolated_numba_globals(seed: int) -> Iterator[None]:
    """Like `isolated_globals`, but only for Numba's generators, which is much faster."""
    numba = numba_generators()
    state = numba.get_state()
    numba.seed(seed)
    try:
        yield
    finally:
        numba.set_state(state)
