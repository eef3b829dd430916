"""Runs all the checks of an agent or of an environment."""

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from zoo.api.lookup import loaded, look_up
from zoo.conformance.agent_checks import AgentChecks
from zoo.conformance.environment_checks import EnvironmentChecks
from zoo.conformance.findings import Finding, run_check
from zoo.conformance.probe_runs import ProbeRunner
from zoo.environments.registrations import creator_of
from zoo.interface.agent import Agent
from zoo.interface.errors import BadInput, suggest
from zoo.interface.parameters import REQUIRED, parameters_of
from zoo.records.spec import EnvSpec
from zoo.registry.agent_validation import check_agent
from zoo.registry.plugins import RegisteredAgent, Registry

MAX_STEPS = 30_000
LIMIT = 200  # steps of an episode, for an environment without a time limit


def check(
    subject: str | type[Agent],
    *,
    plugins: Iterable[str | Path] = (),
    params: Mapping[str, Any] | None = None,
    skip: Collection[str] = (),
    steps: int = MAX_STEPS,
) -> Iterator[Finding]:
    """Check an agent, by name or by class, or an environment, by id. Yields as each check ends.

    `plugins` are local files to load. `params` are the agent's parameters or the environment's
    options. `skip` names checks to leave out, and `steps` is the most that learning may take.
    """
    with loaded(map(Path, plugins)) as registry:
        checks = checks_of(registry, subject, params or {}, steps)
        for name in set(skip) - set(checks.names):
            raise BadInput(f"there is no check '{name}'. {suggest(name, checks.names)}")
        can_run = True
        for name in checks.names:
            if name in skip:
                yield Finding(name, "skipped", "As asked.")
            elif not can_run:
                yield Finding(name, "skipped", "`spaces` must pass first.")
            else:
                yield (finding := run_check(name, getattr(checks, name)))
                can_run = (name, finding.status) != ("spaces", "failed")


def assert_conforms(subject: str | type[Agent], **options: Any) -> None:
    """For a test: raise AssertionError with every failure of `check`, and how to fix it."""
    __tracebackhide__ = True  # from pytest
    if failed := [str(each) for each in check(subject, **options) if each.status == "failed"]:
        raise AssertionError("\n".join(failed))


def checks_of(
    registry: Registry, subject: str | type[Agent], params: Mapping[str, Any], steps: int
) -> AgentChecks | EnvironmentChecks:
    if isinstance(subject, str):
        found = look_up(registry, subject)
        if not isinstance(found, RegisteredAgent):
            env_id, registration = found
            check_options(env_id, registration, params)
            limit = registration.max_episode_steps or LIMIT
            return EnvironmentChecks(registry, EnvSpec(env_id, params, limit))
        name, cls = found.name, found.cls
    else:
        name, cls = getattr(subject, "__name__", repr(subject)), subject
        check_agent(name, cls)
    check_parameters(name, cls, params)
    return AgentChecks(ProbeRunner(cls, params), steps)


def check_options(env_id: str, registration: Any, options: Mapping[str, Any]) -> None:
    try:
        declared = inspect.signature(creator_of(registration)).parameters
    except Exception:
        return  # `spaces` will say what is wrong
    if not any(each.kind is each.VAR_KEYWORD for each in declared.values()):
        for name in options.keys() - declared:
            raise BadInput(f"{env_id} has no option '{name}'. {suggest(name, declared)}")


def check_parameters(agent: str, cls: type[Agent], params: Mapping[str, Any]) -> None:
    declared = parameters_of(cls)
    for name, value in params.items():
        if name not in declared:
            raise BadInput(f"{agent} has no parameter '{name}'. {suggest(name, declared)}")
        try:
            declared[name].validate(value)
        except ValidationError:
            raise BadInput(f"'{name}' takes {declared[name].accepts}, not {value!r}.") from None
    for name, parameter in declared.items():
        if parameter.default is REQUIRED and name not in params:
            raise BadInput(f"{agent} needs the parameter '{name}'. Add `--set {name}=VALUE`.")
