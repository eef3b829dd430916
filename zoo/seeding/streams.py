"""Derives the seeds of a run's independent random streams from the run's seed."""

import enum
import functools

import numpy as np


class Stream(enum.IntEnum):
    """What a stream of random numbers is used for."""

    AGENT = 0
    TRAINING = 1  # the training environment
    EVALUATION = 2  # the scoring environment
    POLICY = 3  # the deployed policy's draws
    GLOBAL = 4  # global generators while training
    GLOBAL_EVALUATION = 5  # global generators while scoring
    CONSTRUCTION = 6  # global generators while an environment is made
    SPACES = 7  # the spaces' own generators, for `space.sample()`
    IMPORT = 8  # global generators while local modules are imported
    CHOICE = 9  # the episodes that choose between deterministic and stochastic deployment
    CHOICE_POLICY = 10  # the policy's draws in those episodes
    GLOBAL_CHOICE = 11  # global generators in those episodes
    STAND_IN_CHECK = 12  # the episodes that check a stand-in along the final policy's path


@functools.lru_cache(2**14)  # all agents and matchups ask for the same few
def derive(seed: int, stream: Stream, point: int = 0) -> int:
    """The seed of one of a run's streams, at one point of the learning curve."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, point))
    return int(sequence.generate_state(1, np.uint32)[0])  # many environments take only 32 bits
