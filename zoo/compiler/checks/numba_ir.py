"""Reads Numba's intermediate representation: which function an expression applies, and to what."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from numba.core import ir, types

ARITHMETIC = {
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod),
    *(operator.pow, operator.lshift, operator.rshift, operator.and_, operator.or_, operator.xor),
    *(operator.neg, operator.pos, operator.invert, abs),
}
COMPARISONS = {operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne}
SYNONYMS = {pow: operator.pow, operator.abs: abs}
NUMBERS = (types.Boolean, types.Integer, types.Float)


def assignments(function_ir: Any) -> Iterator[Any]:
    for block in function_ir.blocks.values():
        yield from block.find_insts(ir.Assign)


def is_expression(value: Any, *ops: str) -> bool:
    return isinstance(value, ir.Expr) and value.op in ops


class TypedFunction:
    """One function's statements, after Numba has inferred its types."""

    def __init__(self, function_ir: Any, typemap: Any) -> None:
        self.typemap = typemap
        self.statements = [each for block in function_ir.blocks.values() for each in block.body]
        self.assignments = list(assignments(function_ir))
        self.definitions: dict[str, list[Any]] = defaultdict(list)
        self.uses: dict[str, list[Any]] = defaultdict(list)
        for statement in self.assignments:
            self.definitions[statement.target.name].append(statement.value)
        for statement in self.statements:
            for variable in read_by(statement):
                self.uses[variable.name].append(statement)

    def type_of(self, variable: Any) -> Any:
        """A variable's Numba type. An optional type counts as its content, since None raises."""
        numba_type = types.unliteral(self.typemap[variable.name])
        return numba_type.type if isinstance(numba_type, types.Optional) else numba_type

    def origin(self, variable: Any) -> Any:
        """The expression that defines a variable, through any copies. None if there are several."""
        match self.definitions[variable.name]:
            case [ir.Var() as other]:
                return self.origin(other)
            case [definition]:
                return definition
        return None

    def constant(self, variable: Any) -> Any:
        """A variable's value if it is a literal, a global or a module's attribute, else None."""
        match self.origin(variable):
            case ir.Const() | ir.Global() | ir.FreeVar() as definition:
                return definition.value
            case ir.Expr(op="getattr") as definition:
                if isinstance(owner := self.typemap[definition.value.name], types.Module):
                    return getattr(owner.pymod, definition.attr)
        return None

    def is_new_array(self, variable: Any) -> bool:
        """Whether an array is the result of arithmetic, and so not a view of another array."""
        made = self.definitions[variable.name]
        return all(is_expression(each, "arrayexpr", "binop", "unary") for each in made)

    def operation(self, value: Any) -> tuple[Any, list[Any]]:
        """An expression's function and operands, the same for `a ** b`, `a **= b`, `pow(a, b)`."""
        if is_expression(value, "binop"):
            return value.fn, [value.lhs, value.rhs]
        if is_expression(value, "inplace_binop"):
            return value.immutable_fn, [value.lhs, value.rhs]
        if is_expression(value, "unary"):
            return value.fn, [value.value]
        if is_expression(value, "call") and not value.vararg:
            callee = self.typemap[value.func.name]
            operands = [*value.args, *(variable for _, variable in value.kws)]
            if isinstance(callee, types.NumberClass | types.Function):
                is_class = isinstance(callee, types.NumberClass)
                function = callee.instance_type if is_class else callee.typing_key
                return SYNONYMS.get(function, function), operands
        return None, []


def read_by(statement: Any) -> list[Any]:
    """The variables that a statement reads."""
    if not isinstance(statement, ir.Assign):
        return list(statement.list_vars())
    if isinstance(statement.value, ir.Var):
        return [statement.value]
    return list(statement.value.list_vars()) if isinstance(statement.value, ir.Inst) else []
