"""Short trials of an environment, for faults that building it does not show."""

import contextlib
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from zoo.config.document import Document, Place
from zoo.config.environments import Env, constructing, frozen_copy, legal_sample, make, wrap
from zoo.config.spec import EnvSpec, Score
from zoo.config.wrappers import Placed
from zoo.errors import suggest, summarise

TRIAL_STEPS = 50


def check_score(document: Document, place: Place, env: Env, score: Score, limit: int) -> None:
    """Play one random episode, to see that `info` holds the score."""
    seen: set[str] = set()
    env.action_space.seed(0)
    try:
        info = env.reset(seed=0)[1]
        for _ in range(limit):
            *_, terminated, truncated, info = env.step(legal_sample(env, info))
            if score.info in info:
                float(info[score.info])
                return
            seen.update(map(str, info))
            if terminated or truncated:
                break
    except Exception as error:
        document.report(place, f"cannot read '{score.info}' as a number: {summarise(error)}")
        return
    hint = suggest(score.info, seen) if seen else "Its info is empty: remove 'score'."
    document.report(place, f"an episode's info never held '{score.info}'. {hint}")


def check_wrappers(document: Document, env: Env, wrappers: Sequence[Placed]) -> Env | None:
    """The wrapped environment, or None if a wrapper fails."""
    wrapped = env
    for wrapper, place in wrappers:
        try:
            wrapped = wrap(wrapped, [wrapper])
            trial = frozen_copy(wrapped, env, env)
            trial.step(legal_sample(trial, trial.reset(seed=0)[1]))
        except Exception as error:
            problem = f"cannot apply {wrapper.path}, or copy it for scoring: {summarise(error)}"
            document.report(place, problem)
            return None
    return wrapped


def repeats_itself(spec: EnvSpec) -> bool:
    """Whether one seed gives one episode. An environment that raises is left to fail its runs."""

    def trial() -> list[Any]:
        random.seed(0)
        np.random.seed(0)
        with constructing(0):
            env = make(spec)
        with contextlib.closing(env):
            env.action_space.seed(0)
            observation, info = env.reset(seed=0)
            seen: list[Any] = [observation]
            for _ in range(TRIAL_STEPS):
                observation, reward, terminated, truncated, info = env.step(legal_sample(env, info))
                if terminated or truncated:
                    observation, info = env.reset()
                seen += [observation, reward]
            return seen

    states = random.getstate(), np.random.get_state()
    try:
        return all(map(data_equivalence, trial(), trial()))
    except Exception:
        return True
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
