"""Asks an agent for its deployed policy in every state of a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.compiler import call, is_lowered
from zoo.engine.evaluation.batched_policy import batch_probabilities, has_batched
from zoo.engine.evaluation.exact import Doubles, Stationary
from zoo.engine.stand_ins.selection import StandIns
from zoo.environments.space_conversion import Adapter
from zoo.interface.agent import Agent, Form
from zoo.interface.decorators import compiled
from zoo.interface.model import Model

BATCH = 256  # observations


class Diverged(Exception):
    """Training has produced a NaN or an infinity."""


class ConvertedObservations:
    """A model's observations in an agent's form, made as they are asked for."""

    def __init__(self, model: Model, adapter: Adapter) -> None:
        self.observations, self.convert = model.observations, adapter.convert

    def __getitem__(self, state: int) -> Any:
        return self.convert(self.observations[state])


@compiled
def tabulate(
    agent: Agent,
    model: Model,
    observations: Any,
    states: NDArray[np.int64],
    masked: bool,
    out: Doubles,
) -> None:
    for state in states:
        if masked:
            agent.allow(model.allowed[state])
        probabilities = agent.probabilities(observations[state])
        if len(probabilities) != out.shape[1]:
            raise ValueError("`probabilities` must give one for each action")
        for action in range(out.shape[1]):
            out[state, action] = probabilities[action]


@compiled
def store_probabilities(
    model: Model, states: NDArray[np.int64], stated: Doubles, policy: Doubles
) -> bool:
    """Check the agent's probabilities, copy them to `policy`, and say whether it has changed."""
    changed = False
    for state in states:
        total, least = 0.0, 0.0
        for action in range(model.n_actions):
            total, least = total + stated[state, action], min(least, stated[state, action])
        if not (least >= 0 and abs(total - 1) < 1e-4):
            raise Diverged("the policy's probabilities are not a distribution")
        for action in range(model.n_actions):
            probability = stated[state, action] / total  # float32 probabilities only nearly add up
            if probability > 0 and not model.allowed[state, action]:
                raise ValueError("the deployed policy takes an action that the mask forbids")
            changed |= probability != policy[state, action]
            policy[state, action] = probability
    return changed


class PolicyTable:
    """Keeps an agent's deployed policy as a table, `policy`."""

    def __init__(self, stand_ins: StandIns, observations: Adapter, agent: Agent) -> None:
        self.agent, self.model = agent, stand_ins.require_model()
        self.states, self.masked = stand_ins.live_states, stand_ins.spec.masked
        self.converted = ConvertedObservations(self.model, observations)
        self.table = stand_ins.observation_table(observations) if is_lowered(agent) else None
        can_batch = observations.form is not Form.RAW or observations.space.shape is not None
        self.in_batches = can_batch and not self.masked and has_batched(agent, "probabilities")
        self.stated = np.zeros((self.model.n_states, self.model.n_actions))
        self.policy = Stationary(np.zeros_like(self.stated))

    def refresh(self) -> bool:
        """Ask the agent again, and say whether its policy has changed."""
        agent, model, states, stated = self.agent, self.model, self.states, self.stated
        if self.in_batches:
            for batch in np.split(states, range(BATCH, len(states), BATCH)):
                stack = np.array([self.converted[state] for state in batch.tolist()])
                stated[batch] = batch_probabilities(agent, stack, model.n_actions)
        else:
            observations = self.converted if self.table is None else self.table.copy()
            call(tabulate, agent, model, observations, states, self.masked, stated)
        return call(store_probabilities, model, states, stated, self.policy.probabilities)
