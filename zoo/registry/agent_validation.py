"""Checks that a plugin's agent class has the methods and attributes that the host needs."""

import inspect
from typing import Any

from zoo.interface.agent import Agent, Form, Planner, Predictor, SelfTrainingAgent, overrides
from zoo.interface.errors import BadInput, summarise
from zoo.interface.parameters import parameters_of

OTHER_NAMES_FOR_LEARN = ("update", "observe", "train", "step")


def check_agent(name: str, cls: Any) -> None:
    if problem := find_problem(cls):
        raise BadInput(f"the agent '{name}' {problem}")


def find_problem(cls: Any) -> str | None:
    """What is wrong with an agent class, worded to follow its name, or None."""
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        return "must be a subclass of zoo.Agent"
    for methods in required_methods(cls):
        if not any(overrides(cls, method) for method in methods):
            return f"needs a method {' or '.join(map(repr, methods))}"
    if not (issubclass(cls, Planner | SelfTrainingAgent) or overrides(cls, "learn")):
        for method in filter(vars(cls).__contains__, OTHER_NAMES_FOR_LEARN):
            return f"has '{method}' but no 'learn', which is what the host calls"
    for attribute in ("observation_forms", "action_forms"):
        forms = getattr(cls, attribute)
        if not (isinstance(forms, tuple | list) and all(isinstance(f, Form) for f in forms)):
            return f"needs a tuple for '{attribute}', such as (zoo.Form.VECTOR,)"
    leading = list(inspect.signature(cls).parameters.values())[:2]
    if not any(each.kind is each.VAR_POSITIONAL for each in leading):
        positional = [each for each in leading if each.kind <= each.POSITIONAL_OR_KEYWORD]
        usable = [each.default in (each.empty, None) for each in positional]
        if usable != [True, True]:
            return "needs a constructor that starts with (self, task, rng)"
    try:
        parameters_of(cls)
    except Exception as error:
        return f"has a parameter whose annotation cannot be read: {summarise(error)}"
    return None


def required_methods(cls: type[Agent]) -> list[tuple[str, ...]]:
    """The agent must implement at least one method from each of these tuples."""
    if issubclass(cls, Planner):
        return [("plan",)]
    if issubclass(cls, Predictor):
        return [("learn",), ("value",)]
    training = "train" if issubclass(cls, SelfTrainingAgent) else "act"
    return [(training,), ("probabilities", "decide")]
