"""An agent's declarations in words, for `zoo describe` and for the manual's tables."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from zoo.environments.task import EnvSpaces, task_for
from zoo.interface.agent import Agent, Form, Planner, Predictor, Task
from zoo.interface.errors import Unsuitable
from zoo.interface.parameters import REQUIRED, declared_defaults, parameters_of
from zoo.records import matchup
from zoo.records.json_data import to_json_data
from zoo.records.spec import Budget, EnvSpec, RunSpec
from zoo.registry.defaults import fitted, resolve
from zoo.registry.plugins import RegisteredAgent
from zoo.report.agent_notes import agent_notes

HEADINGS = ("parameter", "default", "accepts", "meaning")
FITTED = "fitted"
OBSERVATIONS = {Form.INDEX: "finite", Form.VECTOR: "vectors", Form.IMAGE: "images", Form.RAW: "any"}
ACTIONS = {Form.INDEX: "finite", Form.VECTOR: "continuous", Form.RAW: "any"}

# Defaults can depend on the task, so an agent is asked for them on each of these.
TYPICAL_OBSERVATIONS = {
    "on vectors": Box(-1, 1, (4,)),
    "on finite observations": Discrete(16),
    "on images": Box(0, 255, (3, 36, 36), np.uint8),
}
TYPICAL_ACTIONS = (Discrete(2), Box(-1, 1, (1,)))
TYPICAL_BUDGETS = (1_000, 50_000, 10_000_000)


def accepted_spaces(cls: type[Agent]) -> str:
    if issubclass(cls, Planner):
        return "needs a finite model; a reference, never ranked"
    if issubclass(cls, Predictor):
        return "for matchups with 'predict'"
    observations, actions = (
        words[Form.RAW] if Form.RAW in forms else " or ".join(words[form] for form in forms)
        for words, forms in ((OBSERVATIONS, cls.observation_forms), (ACTIONS, cls.action_forms))
    )
    return f"observations: {observations}; actions: {actions}"


def parameter_rows(cls: type[Agent]) -> list[tuple[str, str, str, str]]:
    """A row under `HEADINGS` for each parameter."""
    varying = fitted_parameters(cls)
    return [
        (
            each.name,
            FITTED if each.name in varying else written(each.default),
            each.accepts,
            each.help,
        )
        for each in parameters_of(cls).values()
    ]


def fitted_parameters(cls: type[Agent]) -> set[str]:
    """Those that get another value than their declared default on some typical task."""
    declared, found = to_json_data(declared_defaults(cls)), set[str]()
    for task in typical_tasks(cls):
        with contextlib.suppress(Exception):  # the agent need not suit this task
            values = to_json_data(fitted(cls, task, {}))
            found.update(name for name, value in values.items() if value != declared.get(name))
    return found


def typical_tasks(cls: type[Agent]) -> Iterator[Task]:
    env = EnvSpec("", {}, max_episode_steps=100)
    for observations, actions, steps in itertools.product(
        TYPICAL_OBSERVATIONS.values(), TYPICAL_ACTIONS, TYPICAL_BUDGETS
    ):
        spec = RunSpec("", {}, env, env, Budget(steps))
        with contextlib.suppress(Unsuitable):
            yield task_for(cls, EnvSpaces(observations, actions, False), spec, None)[0]


def default_notes(agent: RegisteredAgent) -> list[str]:
    """What the board would say of the agent with its defaults."""
    notes: dict[str, str | None] = {}
    for where, observations in TYPICAL_OBSERVATIONS.items():
        task = Task(observations, Discrete(2), 10_000, None, 100)
        with contextlib.suppress(Exception):  # the agent need not suit this task
            if agent.cls.note(declared_defaults(agent.cls)):  # first, as `configure` can be slow
                notes[f"{agent.name} {where}"] = agent.cls.note(resolve(agent.cls, task, {}))
    if len(distinct := set(notes.values())) == 1:
        notes = {agent.name: distinct.pop()}
    return agent_notes(notes)


def written(value: Any) -> str:
    """A value as a matchup file would have it."""
    if value is REQUIRED:
        return "required"
    if hasattr(value, "model_dump"):
        value = value.model_dump(exclude_unset=True)
    return matchup.inline_yaml(to_json_data(value))
