"""Checks and converts what passes between an agent and a real environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.environments.bounds.membership import holds_nan, membership_test, passed_bounds, passes
from zoo.environments.space_conversion import (
    Adapter,
    Space,
    adapt_actions,
    is_continuous,
    native_form,
)
from zoo.interface.agent import Form

Convert = Callable[[Any], Any]


def abridged(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 150 else f"{text[:147]}..."


def refusal(subject: str, space: Space, value: Any) -> ValueError:
    if holds_nan(value):
        return ValueError(f"{subject} with a NaN: {abridged(value)}")
    return ValueError(f"{subject} outside its space: {abridged(value)} is not in {abridged(space)}")


def clipped(space: Space, value: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: clipped(part, value[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(clipped, space, value))
    return np.clip(value, space.low, space.high) if isinstance(space, spaces.Box) else value


def n_indices(space: Space, adapter: Adapter) -> int:
    """A plain int from 0 up to this number is valid, and needs no converting."""
    return spaces.flatdim(space) if adapter.form is native_form(space) is Form.INDEX else 0


class Observer:
    """Checks observations and converts them for an agent. It notes one that is outside a Box."""

    def __init__(self, space: Space, adapter: Adapter) -> None:
        self.space, self.convert = space, adapter.convert
        self.by_index = adapter.form is Form.INDEX  # converting to an index checks the value too
        self.inside, self.well_formed = (
            membership_test(space),
            membership_test(space, bounded=False),
        )
        self.n_indices = n_indices(space, adapter)
        self.out_of_bounds: str | None = None  # the first bound that was passed

    def to_agent(self, observation: Any) -> Any:
        if type(observation) is int and 0 <= observation < self.n_indices:
            return observation
        try:
            if self.by_index or self.inside(observation):
                return self.convert(observation)
        except (TypeError, ValueError, LookupError):
            pass  # explained below
        if not passes(self.well_formed, observation):
            raise refusal("the environment gave an observation", self.space, observation)
        if self.out_of_bounds is None:
            self.out_of_bounds = next(passed_bounds(self.space, observation), None)
        # Only a value inside the Box has an index.
        return self.convert(clipped(self.space, observation) if self.by_index else observation)


def actor(space: Space, adapter: Adapter) -> Convert:
    """A function that checks an action and converts it for the environment."""
    if n := n_indices(space, adapter):
        return lambda action: (
            action if type(action) is int and 0 <= action < n else adapter.convert(action)
        )
    if adapter.form is not Form.RAW:
        return adapter.convert  # which checks it
    if native_form(space) is Form.INDEX or is_continuous(space):  # as on a twin
        return adapt_actions(space, [Form.INDEX, Form.VECTOR]).convert
    inside = membership_test(space)

    def to_env(action: Any) -> Any:
        if not passes(inside, action):
            raise refusal("the agent chose an action", space, action)
        return adapter.convert(action)

    return to_env
