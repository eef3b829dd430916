"""Random play in the environment under check."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zoo.config.environments import Env, legal_sample
from zoo.conformance.findings import Fault


class Event(NamedTuple):
    """A step or, with no action, a reset."""

    action: Any
    observation: Any
    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False

    def __str__(self) -> str:
        if self.action is None:
            return f"reset gave {brief(self.observation)}"
        return (
            f"step({brief(self.action)}) gave {brief(self.observation)}, the reward {self.reward} "
            f"and terminated={self.terminated}"
        )


def brief(value: object) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= 120 else f"{text[:117]}..."


def unpacked(returned: Any, method: str, names: str) -> tuple[Any, ...]:
    fits = isinstance(returned, tuple) and len(returned) == len(names.split())
    if not (fits and isinstance(returned[-1], dict)):
        raise Fault(f"`{method}` returned {brief(returned)}.", f"Return ({names}); info is a dict.")
    return (*copy.deepcopy(returned[:-1]), returned[-1])  # environments reuse their buffers


def rollout(env: Env, seed: int, length: int) -> Iterator[Event]:
    """`length` events, over as many episodes as that takes. Only the first reset is seeded."""
    actions, over = env.action_space, True
    actions.seed(seed + 2**31)  # not the stream that the environment draws from
    for t in range(length):
        if over:
            returned = env.reset(seed=None if t else seed)
            observation, info = unpacked(returned, "reset", "observation, info")
            event = Event(None, observation)
        else:
            action = legal_sample(env, info)
            action = int(action) if isinstance(action, np.integer) else action
            names = "observation, reward, terminated, truncated, info"
            *outcome, info = unpacked(env.step(copy.deepcopy(action)), "step", names)
            event = Event(action, *outcome)
        yield event
        over = event.terminated or event.truncated
