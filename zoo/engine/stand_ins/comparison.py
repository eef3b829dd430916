"""Checks a twin or a model against the real environment.

Each function plays the environment, or takes such a play, and returns the first disagreement.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.engine.stand_ins.comparison_policies import Guide, curious, near_optimal
from zoo.engine.stand_ins.model_likelihood import Follower
from zoo.engine.twins import TableTwin
from zoo.environments.checks.rollouts import Chooser, Event, rollout
from zoo.environments.making import Env
from zoo.environments.masks import by_index
from zoo.environments.spaces import adapt_actions, adapt_observations, indexer, size
from zoo.interface.agent import Form
from zoo.interface.model import Model, Twin

TWIN_FORMS = (Form.INDEX, Form.VECTOR)
STEPS_IF_INEXACT = 20  # after which chaos may have made much of a rounding error
GUIDED_STEPS = 2500

Play = tuple[int, list[Event]]  # with the seed of its first reset


class Audit:
    def __init__(self, env: Env, limit: int, masked: bool) -> None:
        self.env, self.limit, self.masked = env, limit, masked

    def play(self, seed: int, length: int, choose: Chooser = lambda event: None) -> Play:
        return seed, list(rollout(self.env, seed, length, choose, self.masked))

    def guided_plays(self, model: Model) -> Iterator[Play]:
        """Random steps never reach a distant goal, so the model itself shows the way."""
        if size(self.env.action_space) != model.n_actions:
            return
        length = max(GUIDED_STEPS, self.limit + 1)
        for seed, guide in enumerate((near_optimal(model, self.limit), curious(model)), 100):
            yield self.play(seed, length, self.following(model, guide))

    def following(self, model: Model, guide: Guide) -> Chooser:
        """Does what `guide` says of the likeliest state."""
        follower, space = Follower(model, self.env.observation_space), self.env.action_space
        to_env = adapt_actions(space, [Form.INDEX]).convert

        def choose(event: Event) -> Any:
            explained = follower.follow(event, self.index(event.action))
            if not explained or event.terminated or event.truncated:
                return None
            action = guide(max(follower.belief, key=lambda each: each[1])[0])
            legal = event.mask is None or by_index(space, event.mask)[action]
            return to_env(action) if legal else None

        return choose

    @functools.cached_property
    def to_index(self) -> Callable[[Any], int]:
        return indexer(self.env.action_space)

    def index(self, action: Any) -> int | None:
        return None if action is None else self.to_index(action)

    def model_fault(self, model: Model, plays: Sequence[Play]) -> str | None:
        """Whether the model allows all that happened, and about as often."""
        if (n := size(self.env.action_space)) != model.n_actions:
            return f"has {model.n_actions} actions, and the environment has {n}"
        follower = Follower(model, self.env.observation_space)
        for _, events in plays:
            for event in events:
                where = "" if event.action is None else f" {follower.where(follower.belief)}"
                if not follower.follow(event, self.index(event.action)):
                    return f"rules out what happened{where}: {event}"
                if not any(self.masks_agree(model, state, event) for state, _ in follower.belief):
                    return f"has another action mask after {event}"
            if fault := self.early_truncation(events):
                return fault
        if tally := follower.misjudged():
            return (
                f"expects outcomes such as {tally.example} {tally.expected:,.0f} times "
                f"in {tally.trials:,}, but they came {tally.seen:,} times"
            )
        return None

    def masks_agree(self, model: Model, state: int, event: Event) -> bool:
        space = self.env.action_space
        return event.mask is None or np.array_equal(
            by_index(space, event.mask), model.allowed[state]
        )

    def early_truncation(self, events: Iterable[Event]) -> str | None:
        length = 0
        for event in events:
            length = 0 if event.action is None else length + 1
            if event.truncated and not event.terminated and length < self.limit:
                return f"knows nothing of the environment's own time limit, after {length} steps"
        return None

    def draws_fault(self, model: Model, plays: Sequence[Play]) -> str | None:
        """Whether a model that `steps_alike` gives each seed the environment's own episodes."""
        if size(self.env.action_space) != model.n_actions:
            return self.model_fault(model, plays)
        twin, space = TableTwin(model, np.arange(model.n_states)), self.env.observation_space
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
        """Give the twin the actions that the environment got."""
        see, take = (
            adapt_observations(space, TWIN_FORMS).convert
            for space in (self.env.observation_space, self.env.action_space)
        )
        for seed, events in plays:
            twin.rng = np.random.default_rng(seed)
            for t, event in enumerate(events if twin.bit_exact else events[:STEPS_IF_INEXACT]):
                if event.action is None:
                    copy = Event(None, twin.reset())
                else:
                    copy = Event(event.action, *twin.step(take(event.action)))
                real = event._replace(observation=see(event.observation))
                wanted, given = (np.append(each.observation, each[2:4]) for each in (real, copy))
                close = not twin.bit_exact and len(wanted) == len(given)
                if not (
                    np.allclose(wanted, given, 1e-4, 1e-4)
                    if close
                    else np.array_equal(wanted, given)
                ):
                    return f"differs at step {t} of seed {seed}: its {copy}, but the real {real}"
            if fault := self.early_truncation(events):
                return fault
        return None
