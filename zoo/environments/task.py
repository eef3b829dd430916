"""An environment as the task that one agent sees."""

from typing import NamedTuple, Self

import gymnasium

from zoo.environments.making import Env
from zoo.environments.spaces import Adapter, Space, adapt_actions, adapt_observations, native_form
from zoo.interface.agent import Agent, Form, Planner, Task
from zoo.records.spec import RunSpec
from zoo.registry.defaults import fixed


class EnvSpaces(NamedTuple):
    """All that an agent has to fit."""

    observation_space: Space
    action_space: Space
    offers_masks: bool

    @classmethod
    def of(cls, env: Env) -> Self:
        return cls(env.observation_space, env.action_space, env.has_wrapper_attr("action_masks"))


def task_for(
    cls: type[Agent], env: EnvSpaces, spec: RunSpec, n_states: int | None
) -> tuple[Task, Adapter, Adapter]:
    """The task, and the adapters of its observations and actions. `n_states` is the model's."""
    seen, taken, given = env.observation_space, env.action_space, fixed(cls, spec.given)
    if n_states and issubclass(cls, Planner):
        seen = gymnasium.spaces.Discrete(n_states)
    observation_forms, action_forms = cls.observation_forms_for(given), cls.action_forms
    if not spec.always_converts:
        if native_form(seen) is Form.RAW and cls.accepts_observations(seen, given):
            observation_forms = (Form.RAW,)
        if native_form(taken) is Form.RAW and cls.accepts_actions(taken, given):
            action_forms = (Form.RAW,)
    observations = adapt_observations(seen, observation_forms)
    actions = adapt_actions(taken, action_forms)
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
