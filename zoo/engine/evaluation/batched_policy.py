"""Asks a plain agent about a stack of observations at once, where it offers that."""

from typing import Any

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from zoo.compiler import is_lowered, lower
from zoo.environments.spaces import Space
from zoo.interface.agent import (
    Agent,
    Form,
    defining_class,
    has_exact_probabilities,
    overrides,
    sample,
)
from zoo.interface.decorators import compiled


def batches(agent: Agent, method: str) -> bool:
    """A subclass that changes `method` alone has left its batched version behind."""
    cls, batched = type(agent), f"batch_{method}"
    return (
        not is_lowered(agent)
        and hasattr(cls, batched)
        and defining_class(cls, batched) is defining_class(cls, method)
    )


def acts_in_batches(agent: Agent, actions: Form) -> bool:
    """Whether a batched method is the whole truth about the deployed policy."""
    if actions is Form.INDEX:
        return batches(agent, "probabilities") and has_exact_probabilities(type(agent))
    has_memory = overrides(type(agent), "reset_memory")
    return actions is Form.VECTOR and batches(agent, "decide") and not has_memory


@compiled
class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def sample_each(self, probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
        actions = np.empty(len(probabilities), np.int64)
        for row in range(len(actions)):
            actions[row] = sample(probabilities[row], self.rng)
        return actions


class Batched:
    """An agent's deployed policy, for a stack of observations."""

    def __init__(self, agent: Any, actions: Space, rng: np.random.Generator) -> None:
        self.agent, self.dice = agent, lower(Dice(rng))
        self.continuous, self.width = bool(actions.shape), flatdim(actions)

    def begin(self) -> None:
        """It has no memory."""

    def allow(self, mask: NDArray[np.bool_]) -> None:
        raise NotImplementedError

    def act(self, observations: NDArray[Any]) -> NDArray[Any]:
        if not self.continuous:
            return self.dice.sample_each(batch_probabilities(self.agent, observations, self.width))
        actions = self.agent.batch_decide(observations, self.dice.rng)
        return checked(actions, np.float32, (len(observations), self.width), "batch_decide")


def batch_probabilities(agent: Any, observations: NDArray[Any], n: int) -> NDArray[np.float64]:
    stated = agent.batch_probabilities(observations)
    return checked(stated, np.float64, (len(observations), n), "batch_probabilities")


def checked(given: Any, dtype: type, shape: tuple[int, int], method: str) -> NDArray[Any]:
    """Compiled code checks no bounds, and is compiled again for each new layout."""
    array: NDArray[Any] = np.array(given, dtype, order="C")
    if array.shape != shape:
        raise ValueError(f"`{method}` gave the shape {array.shape}, and must give {shape}")
    return array
