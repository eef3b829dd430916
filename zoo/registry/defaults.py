"""Decides the value of each of an agent's parameters. In order of precedence, a value is:

1. given: set by the user;
2. redeclared: the new default that a subclass gives to one of its parent's parameters;
3. fitted: chosen for the task by the agent's `configure`;
4. declared: the default in the constructor.
"""

import contextlib
import functools
from collections.abc import Mapping
from typing import Any, cast

from pydantic import ValidationError

from zoo.interface.agent import Agent, Task
from zoo.interface.parameters import REQUIRED, declared_defaults, parameters_of


def resolve(cls: type[Agent], task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameter values that a run gets. Raises Unsuitable if the agent rejects them."""
    params = {**declared_defaults(cls), **fitted(cls, task, given), **validated(cls, given)}
    cls.check_parameters_for(task, params)
    return params


def validated(cls: type[Agent], given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parameters_of(cls)[name].validate(value) for name, value in given.items()}


def fixed(cls: type[Agent], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given and redeclared values, which no task changes. Class methods get them as `given`."""
    return redeclared(cls) | validated(cls, given)


def fitted(cls: type[Agent], task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the agent's `configure` returns for a task, with the redeclared defaults."""
    return respecting_redeclared(cast(type, cls)).configure(task, validated(cls, given))


def redeclared(cls: type[Agent], below: type = Agent) -> dict[str, Any]:
    """The new defaults that `cls` and its parents give to parameters that they inherit.

    Only the classes before `below` in the method resolution order count. A default of None does not
    count, because it leaves the value to `configure`.
    """
    found, subclasses = {}, cls.__mro__[: cls.__mro__.index(below)]
    for name, each in parameters_of(cls).items():
        if each.owner not in subclasses or each.default is None or each.default is REQUIRED:
            continue
        parents = cls.__mro__[cls.__mro__.index(each.owner) + 1 :]
        if each.inherited or any(getattr(base, "takes_any_parameter", False) for base in parents):
            found[name] = each.default
        if each.inherited:  # convert it to the parent's type, where that is possible
            with contextlib.suppress(ValidationError):
                found[name] = each.inherited.validate(each.default)
    return found


@functools.lru_cache(256)
def respecting_redeclared(cls: Any) -> type[Agent]:
    """A subclass of `cls` in which each parent's `configure` treats redeclared defaults as given.

    Adding those defaults to `given` at the start would be wrong: a class's own `configure` may fit
    a default that the class redeclares, and also call `super().configure`. So a small class that
    adds them is inserted just before each parent in the method resolution order.
    """
    inserted = [
        with_given(base, defaults)
        for base in cls.__mro__
        if base is not Agent and "configure" in vars(base) and (defaults := redeclared(cls, base))
    ]
    return type(cls.__name__, (cls, *inserted), {"__module__": cls.__module__}) if inserted else cls


def with_given(parent: type, defaults: Mapping[str, Any]) -> type:
    class WithGiven(parent):  # type: ignore[misc]
        @classmethod
        def configure(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
            added = {name: value for name, value in defaults.items() if name not in given}
            return {**super().configure(task, {**added, **given}), **added}

    return WithGiven
