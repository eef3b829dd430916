"""`zoo list` and `zoo describe`."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.api.lookup import look_up
from zoo.environments.episode_limits import NO_LIMIT
from zoo.environments.making import ask_about, make
from zoo.environments.registrations import creator_of
from zoo.interface.agent import overrides
from zoo.interface.errors import BadInput, summarise
from zoo.interface.parameters import parameters_of
from zoo.records.json_data import to_json_data
from zoo.records.spec import EnvSpec
from zoo.registry.plugins import RegisteredAgent, Registry
from zoo.report.agent_notes import agent_notes
from zoo.report.agent_reference import (
    HEADINGS,
    accepted_spaces,
    default_notes,
    parameter_rows,
    written,
)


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


def show_agent(agent: RegisteredAgent) -> None:
    print(f"{agent.name} (from {agent.plugin.package}; {accepted_spaces(agent.cls)})\n")
    print_prose(documentation(agent.cls))
    print_notes(agent)
    if rows := parameter_rows(agent.cls):
        print_table(HEADINGS, rows)
    if rows and overrides(agent.cls, "configure"):
        print(f"\nFor the values that a run gets: zoo describe {agent.name} --env ID --steps N")


def show_values(
    name: str, env: str, steps: int, given: Mapping[str, Any], plugins: Sequence[Path]
) -> None:
    """Plan a matchup as `zoo run` would, and print its one agent's parameters."""
    from zoo.planning.plan import load_plan

    matchup = {"env": env, "steps": steps, "agents": [{name: given}]}
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever plugins print
            plan = load_plan({"plugins": plugins, "seeds": 1, "matchups": {"describe": matchup}})
    except BadInput as error:  # without the places in a mapping that the user never wrote
        raise BadInput(
            re.sub(r"(?m)^\[.*?\]: | in 'describe'| Remove it from this matchup.", "", str(error))
        ) from None
    entry, config = plan.matchups[0].entries[0], plan.entries["describe"][0]
    if failure := plan.failures.get(entry.key):
        raise BadInput(failure.error)
    assert config.agent is not None
    declared = parameters_of(config.agent.cls)

    def source(parameter: str, value: Any) -> str:
        if parameter in given:
            return "given"
        return "default" if value == to_json_data(declared[parameter].default) else "fitted"

    print(f"{entry.agent} on {plan.matchups[0].env}, for {steps:,} steps\n")
    rows = ((key, written(value), source(key, value)) for key, value in entry.params.items())
    print_table(("parameter", "value", "from"), rows)
    if entry.note:
        Console().print(Text("\n".join(["", *agent_notes({entry.agent: entry.note})])))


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
