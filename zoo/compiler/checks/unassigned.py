"""Raises on reading a variable that no branch has assigned, where Numba would read a zero."""

from typing import Any

from numba.core import cgutils, ir

from zoo.compiler.checks.emitter import Emitter
from zoo.compiler.checks.numba_ir import TypedFunction, is_expression, read_by


class UnassignedVariables:
    """Keeps a flag beside each variable that may be unassigned.

    Numba assigns such a variable a placeholder, and copies it from one version to the next.
    """

    def __init__(self, program: TypedFunction) -> None:
        self.flags: dict[str, Any] = {}
        pending = [each.target for each in program.assignments if is_placeholder(each.value)]
        while pending:
            if (name := pending.pop().name) not in self.flags:
                self.flags[name] = None
                pending += [use.target for use in program.uses[name] if is_copy(use)]

    def flag(self, name: str, builder: Any) -> Any:
        if self.flags[name] is None:
            self.flags[name] = cgutils.alloca_once(builder, cgutils.bool_t)
        return self.flags[name]

    def follow(self, statement: Any, emitter: Emitter) -> None:
        """Emit the checks of the variables that a statement reads, and update its target's flag."""
        builder, is_unassigned = emitter.builder, cgutils.false_bit
        for variable in read_by(statement):
            if variable.name in self.flags:
                is_unassigned = builder.load(self.flag(variable.name, builder))
                if not is_copy(statement):
                    message = "a local variable is read before it is assigned"
                    emitter.raise_if(is_unassigned, UnboundLocalError, message)
        if isinstance(statement, ir.Assign) and statement.target.name in self.flags:
            if is_placeholder(statement.value):
                is_unassigned = cgutils.true_bit
            builder.store(is_unassigned, self.flag(statement.target.name, builder))


def is_placeholder(value: Any) -> bool:
    return is_expression(value, "null", "undef")


def is_copy(statement: Any) -> bool:
    return isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Var)
