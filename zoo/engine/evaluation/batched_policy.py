"""Uses a Python agent's `batch_probabilities` or `batch_decide`, where it has one."""

from typing import Any

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from zoo.compiler import is_lowered, lower
from zoo.environments.space_conversion import Space
from zoo.interface.agent import (
    Agent,
    Form,
    defining_class,
    has_exact_probabilities,
    overrides,
    sample,
)
from zoo.interface.decorators import compiled


def has_batched(agent: Agent, method: str) -> bool:
    """Whether `batch_<method>` can be used. It cannot if a subclass overrides only `method`."""
    cls, batched = type(agent), f"batch_{method}"
    return (
        not is_lowered(agent)
        and hasattr(cls, batched)
        and defining_class(cls, batched) is defining_class(cls, method)
    )


def acts_in_batches(agent: Agent, actions: Form) -> bool:
    """Whether a batched method gives the same policy as the agent's `decide`."""
    if actions is Form.INDEX:
        return has_batched(agent, "probabilities") and has_exact_probabilities(type(agent))
    has_memory = overrides(type(agent), "reset_memory")
    return actions is Form.VECTOR and has_batched(agent, "decide") and not has_memory


@compiled
class ActionSampler:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def sample_each(self, probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
        actions = np.empty(len(probabilities), np.int64)
        for row in range(len(actions)):
            actions[row] = sample(probabilities[row], self.rng)
        return actions


class BatchedPolicy:
    """An agent's deployed policy, for a batch of observations."""

    def __init__(self, agent: Any, actions: Space, rng: np.random.Generator) -> None:
        self.agent, self.sampler = agent, lower(ActionSampler(rng))
        self.continuous, self.width = bool(actions.shape), flatdim(actions)

    def begin(self) -> None:
        """It has no memory."""

    def allow(self, mask: NDArray[np.bool_]) -> None:
        raise NotImplementedError

    def act(self, observations: NDArray[Any]) -> NDArray[Any]:
        if not self.continuous:
            return self.sampler.sample_each(
                batch_probabilities(self.agent, observations, self.width)
            )
        actions = self.agent.batch_decide(observations, self.sampler.rng)
        return checked(actions, np.float32, (len(observations), self.width), "batch_decide")


def batch_probabilities(agent: Any, observations: NDArray[Any], n: int) -> NDArray[np.float64]:
    probabilities = agent.batch_probabilities(observations)
    return checked(probabilities, np.float64, (len(observations), n), "batch_probabilities")


def checked(given: Any, dtype: type, shape: tuple[int, int], method: str) -> NDArray[Any]:
    """An array of a fixed shape and layout, as compiled code needs it."""
    array: NDArray[Any] = np.array(given, dtype, order="C")
    if array.shape != shape:
        raise ValueError(f"`{method}` gave the shape {array.shape}, and must give {shape}")
    return array
