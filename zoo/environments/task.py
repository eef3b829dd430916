"""Describes an environment to one agent as a `Task`, with spaces in forms that the agent takes."""

from typing import NamedTuple, Self

import gymnasium

from zoo.environments.making import Env
from zoo.environments.space_conversion import (
    Adapter,
    Space,
    adapt_actions,
    adapt_observations,
    native_form,
)
from zoo.interface.agent import Agent, Form, Planner, Task
from zoo.records.spec import RunSpec
from zoo.registry.defaults import fixed


class EnvSpaces(NamedTuple):
    """An environment's spaces, and whether it has an `action_masks` method."""

    observation_space: Space
    action_space: Space
    offers_masks: bool

    @classmethod
    def of(cls, env: Env) -> Self:
        return cls(env.observation_space, env.action_space, env.has_wrapper_attr("action_masks"))


def task_for(
    cls: type[Agent], env: EnvSpaces, spec: RunSpec, n_states: int | None
) -> tuple[Task, Adapter, Adapter]:
    """Return the agent's task, and the adapters of its observations and of its actions.

    `n_states` is the number of states of the environment's model, if it has a model.
    """
    observation_space, action_space = env.observation_space, env.action_space
    given = fixed(cls, spec.given)
    if n_states and issubclass(cls, Planner):
        observation_space = gymnasium.spaces.Discrete(n_states)
    observation_forms, action_forms = cls.observation_forms_for(given), cls.action_forms
    if not spec.always_converts:
        is_raw = native_form(observation_space) is Form.RAW
        if is_raw and cls.accepts_observations(observation_space, given):
            observation_forms = (Form.RAW,)
        is_raw = native_form(action_space) is Form.RAW
        if is_raw and cls.accepts_actions(action_space, given):
            action_forms = (Form.RAW,)
    observations = adapt_observations(observation_space, observation_forms)
    actions = adapt_actions(action_space, action_forms)
    limit, budget = spec.env.max_episode_steps, spec.budget
    episodes = budget.amount if budget.unit == "episodes" else None
    task = Task(
        observations.space,
        actions.space,
        budget.amount * (limit if episodes else 1),
        episodes,
        limit,
        recorded=spec.dataset.rows if spec.dataset else None,
        masked=spec.env.masked,
        discount=spec.prediction.gamma if spec.prediction else 1.0,
        offers_masks=env.offers_masks,
        shares_simulator=spec.handling.shares_simulator,
    )
    return task, observations, actions
