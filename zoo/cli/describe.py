"""`zoo list` and `zoo describe`."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.api.lookup import look_up
from zoo.environments.making import NO_LIMIT, ask_about, make
from zoo.environments.registrations import creator_of
from zoo.interface.agent import Agent, Form, Planner, Predictor, Task, overrides
from zoo.interface.errors import BadInput, summarise
from zoo.interface.parameters import REQUIRED, parameters_of, resolve
from zoo.provenance.keys import plain
from zoo.records import matchup
from zoo.records.spec import EnvSpec
from zoo.registry.plugins import RegisteredAgent, Registry
from zoo.report.agent_notes import agent_notes

OBSERVATIONS = {Form.INDEX: "finite", Form.VECTOR: "vectors", Form.IMAGE: "images", Form.RAW: "any"}
ACTIONS = {Form.INDEX: "finite", Form.VECTOR: "continuous", Form.RAW: "any"}
# Defaults can depend on the task, so an agent's note is asked for on these.
TYPICAL_OBSERVATIONS: dict[str, gymnasium.Space[Any]] = {
    "on vectors": gymnasium.spaces.Box(-1, 1, (4,)),
    "on finite observations": gymnasium.spaces.Discrete(16),
    "on images": gymnasium.spaces.Box(0, 255, (3, 36, 36), np.uint8),
}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, no_wrap=heading == headings[0], overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_prose(text: str) -> None:
    """Fit paragraphs of sentences to the window, and leave formulas, maps and lists as they are."""
    for paragraph in text.split("\n\n"):
        laid_out = paragraph.startswith(" ") or re.search(
            r"←|^\w[\w, ]*: ", paragraph, re.MULTILINE
        )
        Console().print(Text(paragraph if laid_out else " ".join(paragraph.split())), end="\n\n")


def documentation(target: object) -> str:
    return inspect.cleandoc(target.__doc__ or "")


def accepted(cls: type[Agent]) -> str:
    if issubclass(cls, Planner):
        return "needs a finite model; a reference, never ranked"
    if issubclass(cls, Predictor):
        return "for matchups with 'predict'"
    observations, actions = (
        words[Form.RAW] if Form.RAW in forms else " or ".join(words[form] for form in forms)
        for words, forms in ((OBSERVATIONS, cls.observation_forms), (ACTIONS, cls.action_forms))
    )
    return f"observations: {observations}; actions: {actions}"


def default_notes(agent: RegisteredAgent) -> list[str]:
    """What the board would say of the agent with its defaults."""
    notes: dict[str, str | None] = {}
    for where, observations in TYPICAL_OBSERVATIONS.items():
        task = Task(observations, gymnasium.spaces.Discrete(2), 10_000, None, 100)
        with contextlib.suppress(Exception):  # the agent need not suit this task
            declared = {name: each.default for name, each in parameters_of(agent.cls).items()}
            if agent.cls.note(declared):  # asked first, as `configure` can be slow
                notes[f"{agent.name} {where}"] = agent.cls.note(resolve(agent.cls, task, {}))
    if len(distinct := set(notes.values())) == 1:
        notes = {agent.name: distinct.pop()}
    return agent_notes(notes)


def print_notes(agent: RegisteredAgent) -> None:
    if notes := default_notes(agent):
        Console().print(Text("\n".join(notes)), end="\n\n")


def show_all(registry: Registry) -> None:
    print_table(
        ("agent", "package", "summary"),
        (
            (each.name, each.plugin.package, documentation(each.cls).partition("\n")[0])
            for each in registry.all_agents()
        ),
    )
    print()
    for agent in registry.all_agents():
        print_notes(agent)
    registered = {name: plugins[-1] for name, plugins in registry.registrars.items()}
    environments = sorted((registered | registry.environments).items())
    print_table(("environment", "listed by"), ((name, by.package) for name, by in environments))
    print("\nEvery other Gymnasium id works too. For details: zoo describe NAME")


def show_one(registry: Registry, name: str) -> None:
    found = look_up(registry, name)
    if isinstance(found, RegisteredAgent):
        show_agent(found)
        return
    env_id, registration = found
    try:
        show_environment(registry, env_id, registration)
    except Exception as error:
        raise BadInput(f"cannot make {env_id}: {summarise(error)}") from None


def written(value: object) -> str:
    """A default, as a matchup file would have it."""
    if value is REQUIRED:
        return "required"
    if hasattr(value, "model_dump"):
        value = value.model_dump(exclude_unset=True)
    return matchup.written(plain(value))


def show_agent(agent: RegisteredAgent) -> None:
    print(f"{agent.name} (from {agent.plugin.package}; {accepted(agent.cls)})\n")
    print_prose(documentation(agent.cls))
    print_notes(agent)
    parameters = parameters_of(agent.cls).values()
    if parameters:
        rows = ((p.name, written(p.default), p.accepts, p.help) for p in parameters)
        print_table(("parameter", "default", "accepts", "meaning"), rows)
    if parameters and not agent.cls.takes_any_parameter and overrides(agent.cls, "configure"):
        print(
            "\nSome defaults are fitted to the task. `zoo export` shows the values that a run had."
        )


def show_environment(
    registry: Registry, env_id: str, registration: gymnasium.envs.registration.EnvSpec
) -> None:
    creator = creator_of(registration)
    with contextlib.redirect_stdout(sys.stderr), make(EnvSpec(env_id, {}, NO_LIMIT)) as env:
        model = ask_about(registry, "zoo_model", env)[0]
        twin = ask_about(registry, "zoo_twin", env)[0] or (model and model.steps_alike)
    print(f"{env_id} (from {creator.__module__.partition('.')[0]})\n")
    text = documentation(creator)
    if text.count("\n") > 30:  # Gymnasium's docstrings are whole web pages
        text = next(
            part for part in text.replace("## Description", "").split("\n\n") if part
        ).strip()
    print_prose(text)
    print(f"observations:  {' '.join(str(env.observation_space).split())}")
    print(f"actions:       {' '.join(str(env.action_space).split())}")
    print(f"episode limit: {registration.max_episode_steps or 'none of its own'}")
    print(f"engine:        {'compiled' if twin else 'python'}")
    print(f"scores:        {'exact' if model else 'sampled'}\n")
    options = [
        (name, written(registration.kwargs.get(name, option.default)))
        for name, option in inspect.signature(creator).parameters.items()
        if option.kind not in (option.VAR_KEYWORD, option.VAR_POSITIONAL)
    ]
    if options:
        print_table(("option", "default"), options)
