"""Tests whether a model explains an environment's episodes, even if its states are hidden."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from zoo.environments.checks.step_events import Event, brief
from zoo.interface.model import Model

Belief = tuple[tuple[int, float], ...]  # states and their probabilities
FALSE_ALARM = 1e-6  # an upper bound on the probability of rejecting a correct model


class VisibleOutcome(NamedTuple):
    """The part of a step's outcome that can be observed.

    A terminal observation is left out, because a model may merge its terminal states.
    """

    observation_key: Hashable
    reward: float
    terminated: bool


@dataclass
class Tally:
    """How often an outcome happened, and how often the model expected it."""

    example: str
    observed: int = 0
    expected: float = 0.0
    variance: float = 0.0
    trials: int = 0

    def add(self, probability: float, observed: int, trials: int) -> None:
        self.observed += observed
        self.trials += trials
        self.expected += trials * probability
        self.variance += trials * probability * (1 - probability)

    def is_implausible(self, tests: int) -> bool:
        """Test the count with Bernstein's inequality, which also holds for rare outcomes."""
        log = math.log(2 * tests / FALSE_ALARM)
        bound = math.sqrt(2 * max(self.variance, 0) * log) + 2 * log / 3
        return abs(self.observed - self.expected) > bound


class BeliefTracker:
    """Tracks which of the model's states the environment may be in, and counts the outcomes."""

    def __init__(self, model: Model, space: spaces.Space[Any]) -> None:
        self.model, self.space = model, space
        self.belief: Belief = ()
        self.counts: dict[tuple[Belief, int | None], Counter[VisibleOutcome]] = defaultdict(Counter)
        self.forecast = functools.cache(self._forecast)
        self.key_of_state = functools.cache(lambda state: self.key_of(model.observations[state]))

    def key_of(self, observation: Any) -> Hashable:
        if isinstance(self.space, spaces.Discrete):
            return int(observation)
        return np.asarray(spaces.flatten(self.space, observation)).tobytes()

    def _forecast(
        self, belief: Belief, action: int | None
    ) -> dict[VisibleOutcome, dict[int, float]]:
        """For each outcome that may be observed next, its joint probability with each state."""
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
        found: dict[VisibleOutcome, dict[int, float]] = {}
        for probability, state, reward, terminated in outcomes:
            if probability > 0:
                key = None if terminated else self.key_of_state(state)
                states = found.setdefault(VisibleOutcome(key, reward, terminated), {})
                states[state] = states.get(state, 0.0) + probability
        return found

    def update(self, event: Event, action: int | None) -> bool:
        """Update the belief with an event, and return False if the model rules the event out.

        `action` is the index of the event's action.
        """
        at = ((), None) if action is None else (self.belief, action)
        key = None if event.terminated else self.key_of(event.observation)
        for outcome, states in self.forecast(*at).items():
            alike = (outcome.observation_key, outcome.terminated) == (key, bool(event.terminated))
            if alike and math.isclose(outcome.reward, event.reward, rel_tol=1e-5, abs_tol=1e-8):
                self.counts[at][outcome] += 1
                total = sum(states.values())
                self.belief = tuple((s, round(p / total, 12) or p) for s, p in states.items())
                return True
        return False

    def describe(self, belief: Belief) -> str:
        return f"at {brief(self.model.observations[belief[0][0]])}"

    def implausible_outcome(self) -> Tally | None:
        """Find an outcome whose frequency the model's probability cannot explain.

        Each outcome is tested alone, and also pooled with others of the same rank and probability.
        Pooling finds a wrong rule, such as the probability of slipping, that applies in many states
        of which each is seldom visited.
        """
        tallies: dict[Hashable, Tally] = {}
        for (belief, action), counts in self.counts.items():
            occasion = "a reset" if action is None else f"action {action} {self.describe(belief)}"
            for rank, (outcome, states) in enumerate(self.forecast(belief, action).items()):
                probability = sum(states.values())
                shown = brief(self.model.observations[next(iter(states))])
                example = f"{occasion} giving {shown} and the reward {outcome.reward:g}"
                for key in ((belief, action, outcome), (rank, round(probability, 6))):
                    tally = tallies.setdefault(key, Tally(example))
                    tally.add(probability, counts[outcome], counts.total())
        return next((each for each in tallies.values() if each.is_implausible(len(tallies))), None)
