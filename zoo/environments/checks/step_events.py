"""Steps an environment for a short while, and reports each reset and step to a check."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from zoo.environments.making import Env
from zoo.environments.masks import legal_sample, mask_of


class Event(NamedTuple):
    """The result of one step, or of a reset if `action` is None."""

    action: Any
    observation: Any
    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False
    mask: Any = None  # the legal next actions, if masks were asked for and the episode goes on

    def __str__(self) -> str:
        if self.action is None:
            return f"reset gave {brief(self.observation)}"
        return (
            f"step({brief(self.action)}) gave {brief(self.observation)}, the reward {self.reward} "
            f"and terminated={self.terminated}"
        )


#: Is called with each event, and returns the next action, or None for a random action.
Chooser = Callable[[Event], Any]


def brief(value: object) -> str:
    """A value as one short line of text, for a message."""
    text = " ".join(str(value).split())
    return text if len(text) <= 120 else f"{text[:117]}..."


def rollout(
    env: Env, seed: int, length: int, choose: Chooser = lambda event: None, masked: bool = False
) -> Iterator[Event]:
    """Yield `length` events, over as many episodes as needed. Only the first reset is seeded."""
    space = copy.deepcopy(env.action_space)  # some environments replace theirs at each reset
    space.seed(seed + 2**31)  # not the stream that the environment draws from
    over, action = True, None
    for t in range(length):
        if over:
            observation, info = env.reset(seed=None if t else seed)
            event = Event(None, copy.deepcopy(observation))  # environments reuse their buffers
        else:
            action = legal_sample(env, space, info) if action is None else action
            action = int(action) if isinstance(action, np.integer) else action
            observation, *outcome, info = env.step(copy.deepcopy(action))
            event = Event(action, copy.deepcopy(observation), *outcome)
        over = event.terminated or event.truncated
        if masked and not over:
            event = event._replace(mask=mask_of(env, info))
        yield event
        action = choose(event)
