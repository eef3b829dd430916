"""Follows an environment's episodes through its model, whose states may be hidden."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from zoo.environments.checks.rollouts import Event, brief
from zoo.interface.model import Model

Belief = tuple[tuple[int, float], ...]  # states and their probabilities
FALSE_ALARM = 1e-6  # the most that the chance of rejecting a true model can be


class Seen(NamedTuple):
    """What can be seen of an outcome. A model may merge its terminal states, so not those."""

    look: Hashable
    reward: float
    terminated: bool


class Tally:
    """How often something happened, against how often the model expected it."""

    def __init__(self, example: str) -> None:
        self.example, self.seen, self.expected, self.variance, self.trials = example, 0, 0.0, 0.0, 0

    def add(self, probability: float, seen: int, trials: int) -> None:
        self.seen += seen
        self.trials += trials
        self.expected += trials * probability
        self.variance += trials * probability * (1 - probability)

    def is_off(self, tests: int) -> bool:
        """By Bernstein's inequality, which also holds for rare outcomes."""
        log = math.log(2 * tests / FALSE_ALARM)
        bound = math.sqrt(2 * max(self.variance, 0) * log) + 2 * log / 3
        return abs(self.seen - self.expected) > bound


class Follower:
    def __init__(self, model: Model, space: spaces.Space[Any]) -> None:
        self.model, self.space = model, space
        self.belief: Belief = ()
        self.counts: defaultdict[tuple[Belief, int | None], Counter[Seen]] = defaultdict(Counter)
        self.forecast = functools.cache(self._forecast)
        self.look_of = functools.cache(lambda state: self.look(model.observations[state]))

    def look(self, observation: Any) -> Hashable:
        if isinstance(self.space, spaces.Discrete):
            return int(observation)
        return np.asarray(spaces.flatten(self.space, observation)).tobytes()

    def _forecast(self, belief: Belief, action: int | None) -> dict[Seen, dict[int, float]]:
        """What may be seen next, and the probability of each state together with that."""
        model = self.model
        if action is None:
            outcomes = [(model.start[s], s, 0.0, False) for s in model.start.nonzero()[0].tolist()]
        else:
            outcomes = [
                (weight * p, *rest)
                for state, weight in belief
                for p, *rest in zip(
                    *(table[state, action].tolist() for table in model.tables()[:4]), strict=True
                )
            ]
        found: dict[Seen, dict[int, float]] = {}
        for probability, state, reward, terminated in outcomes:
            if probability > 0:
                seen = Seen(None if terminated else self.look_of(state), reward, terminated)
                states = found.setdefault(seen, {})
                states[state] = states.get(state, 0.0) + probability
        return found

    def follow(self, event: Event, action: int | None) -> bool:
        """Whether the model allows this event. `action` is its action's index."""
        at = ((), None) if action is None else (self.belief, action)
        look = None if event.terminated else self.look(event.observation)
        for seen, states in self.forecast(*at).items():
            alike = (seen.look, seen.terminated) == (look, bool(event.terminated))
            if alike and math.isclose(seen.reward, event.reward, rel_tol=1e-5, abs_tol=1e-8):
                self.counts[at][seen] += 1
                total = sum(states.values())
                self.belief = tuple((s, round(p / total, 12) or p) for s, p in states.items())
                return True
        return False

    def where(self, belief: Belief) -> str:
        return f"at {brief(self.model.observations[belief[0][0]])}"

    def misjudged(self) -> Tally | None:
        """An outcome whose frequency the model's probability cannot explain.

        Outcomes are tested alone, and also pooled with others of the same rank and probability,
        since a rule such as a chance of slipping is the same in states that are each seldom seen.
        """
        tallies: dict[Hashable, Tally] = {}
        for (belief, action), counts in self.counts.items():
            occasion = "a reset" if action is None else f"action {action} {self.where(belief)}"
            for rank, (seen, states) in enumerate(self.forecast(belief, action).items()):
                probability = sum(states.values())
                shown = brief(self.model.observations[next(iter(states))])
                example = f"{occasion} giving {shown} and the reward {seen.reward:g}"
                for key in ((belief, action, seen), (rank, round(probability, 6))):
                    tally = tallies.setdefault(key, Tally(example))
                    tally.add(probability, counts[seen], counts.total())
        return next((each for each in tallies.values() if each.is_off(len(tallies))), None)
