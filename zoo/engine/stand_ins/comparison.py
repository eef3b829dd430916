"""Compares a twin or a model with the real environment."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.engine.stand_ins.comparison_policies import Guide, exploring, near_optimal
from zoo.engine.stand_ins.model_likelihood import BeliefTracker
from zoo.engine.twins import TableTwin
from zoo.environments.checks.step_events import Chooser, Event, rollout
from zoo.environments.making import Env
from zoo.environments.masks import by_index
from zoo.environments.space_conversion import adapt_actions, adapt_observations, indexer, size
from zoo.interface.agent import Form
from zoo.interface.model import Model, Twin

TWIN_FORMS = (Form.INDEX, Form.VECTOR)
STEPS_IF_INEXACT = 20  # later on, chaotic dynamics may have magnified a rounding error
GUIDED_STEPS = 2500

Play = tuple[int, list[Event]]  # the seed of the first reset, and what happened


class Comparison:
    """Records plays of the real environment, and checks a stand-in against them.

    Each `..._fault` method describes the first disagreement that it finds, or returns None. The
    description continues a sentence whose subject is the stand-in.
    """

    def __init__(self, env: Env, limit: int, masked: bool) -> None:
        self.env, self.limit, self.masked = env, limit, masked

    def play(self, seed: int, length: int, choose: Chooser = lambda event: None) -> Play:
        return seed, list(rollout(self.env, seed, length, choose, self.masked))

    def guided_plays(self, model: Model) -> Iterator[Play]:
        """Play policies that are planned on the model, as random steps miss a distant goal."""
        if size(self.env.action_space) != model.n_actions:
            return
        length = max(GUIDED_STEPS, self.limit + 1)
        for seed, guide in enumerate((near_optimal(model, self.limit), exploring(model)), 100):
            yield self.play(seed, length, self.guided_chooser(model, guide))

    def guided_chooser(self, model: Model, guide: Guide) -> Chooser:
        """A chooser that takes the action that `guide` picks for the most likely state."""
        tracker, space = BeliefTracker(model, self.env.observation_space), self.env.action_space
        to_env = adapt_actions(space, [Form.INDEX]).convert

        def choose(event: Event) -> Any:
            explained = tracker.update(event, self.index(event.action))
            if not explained or event.terminated or event.truncated:
                return None
            action = guide(max(tracker.belief, key=lambda each: each[1])[0])
            legal = event.mask is None or by_index(space, event.mask)[action]
            return to_env(action) if legal else None

        return choose

    @functools.cached_property
    def to_index(self) -> Callable[[Any], int]:
        return indexer(self.env.action_space)

    def index(self, action: Any) -> int | None:
        return None if action is None else self.to_index(action)

    def model_fault(self, model: Model, plays: Sequence[Play]) -> str | None:
        """Check that the model allows everything that happened, and at about that frequency."""
        if (n := size(self.env.action_space)) != model.n_actions:
            return f"has {model.n_actions} actions, and the environment has {n}"
        tracker = BeliefTracker(model, self.env.observation_space)
        for _, events in plays:
            for event in events:
                location = "" if event.action is None else f" {tracker.describe(tracker.belief)}"
                if not tracker.update(event, self.index(event.action)):
                    return f"rules out what happened{location}: {event}"
                if not any(self.masks_agree(model, state, event) for state, _ in tracker.belief):
                    return f"has another action mask after {event}"
            if fault := self.early_truncation(events):
                return fault
        if tally := tracker.implausible_outcome():
            return (
                f"expects outcomes such as {tally.example} {tally.expected:,.0f} times "
                f"in {tally.trials:,}, but they came {tally.observed:,} times"
            )
        return None

    def masks_agree(self, model: Model, state: int, event: Event) -> bool:
        space = self.env.action_space
        return event.mask is None or np.array_equal(
            by_index(space, event.mask), model.allowed[state]
        )

    def early_truncation(self, events: Iterable[Event]) -> str | None:
        """Check that no episode was truncated before the time limit that the stand-in knows."""
        length = 0
        for event in events:
            length = 0 if event.action is None else length + 1
            if event.truncated and not event.terminated and length < self.limit:
                return f"knows nothing of the environment's own time limit, after {length} steps"
        return None

    def draws_fault(self, model: Model, plays: Sequence[Play]) -> str | None:
        """Check that a model with `steps_alike` gives the same episodes for the same seed."""
        if size(self.env.action_space) != model.n_actions:
            return self.model_fault(model, plays)
        twin, space = TableTwin(model), self.env.observation_space
        simple = isinstance(space, spaces.Discrete | spaces.Box)
        for seed, events in plays:
            twin.rng = np.random.default_rng(seed)
            for event in events:
                action = self.index(event.action)
                state, *outcome = (
                    (twin.reset(), 0.0, False) if action is None else twin.step(action)
                )
                pair: Any = event.observation, model.observations[state]
                pair = pair if simple else [spaces.flatten(space, each) for each in pair]
                alike = np.array_equal(*pair) and outcome == [event.reward, event.terminated]
                if not (alike and self.masks_agree(model, state, event)):
                    what = "episodes or masks" if self.masked else "episodes"
                    return f"claims `steps_alike`, but one seed gives the two different {what}"
            if fault := self.early_truncation(events):
                return fault
        return None

    def twin_fault(self, twin: Twin, plays: Sequence[Play]) -> str | None:
        """Check that the twin gives the same results for the same seed and actions."""
        convert_observation, convert_action = (
            adapt_observations(space, TWIN_FORMS).convert
            for space in (self.env.observation_space, self.env.action_space)
        )
        for seed, events in plays:
            twin.rng = np.random.default_rng(seed)
            for t, event in enumerate(events if twin.bit_exact else events[:STEPS_IF_INEXACT]):
                if event.action is None:
                    copied = Event(None, twin.reset())
                else:
                    copied = Event(event.action, *twin.step(convert_action(event.action)))
                real = event._replace(observation=convert_observation(event.observation))
                wanted, given = (np.append(each.observation, each[2:4]) for each in (real, copied))
                close = not twin.bit_exact and len(wanted) == len(given)
                if not (
                    np.allclose(wanted, given, 1e-4, 1e-4)
                    if close
                    else np.array_equal(wanted, given)
                ):
                    return f"differs at step {t} of seed {seed}: its {copied}, but the real {real}"
            if fault := self.early_truncation(events):
                return fault
        return None
