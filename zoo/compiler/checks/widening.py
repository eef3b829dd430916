"""Inserts the conversions that Python makes and Numba does not, before types are inferred.

In Python, `2 ** -1` is a float, and `float`, `int`, `item` and the functions of `math` work in 64
bits whatever they are given.
"""

import math
import operator
from typing import Any

from numba.core import ir, types
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.extending import intrinsic

from zoo.compiler.checks.numba_ir import is_expression


def conversion(given: Any, wanted: Any, *others: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        converted = context.cast(builder, args[0], given, wanted)
        context.nrt.incref(builder, wanted, converted)
        return converted

    return wanted(given, *others), build


@intrinsic  # type: ignore[untyped-decorator]
def to_64_bits(_: Any, value: Any) -> Any:
    if value == types.float32:
        return conversion(value, types.float64)
    is_narrow = value == types.boolean or (isinstance(value, types.Integer) and value.bitwidth < 64)
    return conversion(value, types.int64 if is_narrow else value)


@intrinsic  # type: ignore[untyped-decorator]
def to_float(_: Any, value: Any) -> Any:
    return conversion(value, types.float64 if isinstance(value, types.Integer) else value)


@intrinsic  # type: ignore[untyped-decorator]
def as_exponent_of(_: Any, value: Any, base: Any) -> Any:
    """Make an exponent a float, unless the base is an integer array, which NumPy would refuse."""
    takes_float = isinstance(base, types.Integer) or isinstance(
        getattr(base, "dtype", None), types.Float
    )
    return conversion(
        value, types.float64 if takes_float and isinstance(value, types.Integer) else value, base
    )


def widen(function_ir: Any) -> None:
    function_ir._definitions = build_definitions(function_ir.blocks)
    for block in function_ir.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                widen_expression(function_ir, block, statement)
            block.body.append(statement)
    function_ir._definitions = build_definitions(function_ir.blocks)


def widen_expression(function_ir: Any, block: Any, statement: Any) -> None:
    expression, loc = statement.value, statement.loc

    def assign(value: Any) -> Any:
        variable = block.scope.redefine("$widened", loc)
        block.body.append(ir.Assign(value, variable, loc))
        return variable

    def call(function: Any, *variables: Any) -> Any:
        return ir.Expr.call(assign(ir.Global("widen", function, loc)), list(variables), (), loc)

    if is_expression(expression, "binop", "inplace_binop"):
        is_power = expression.fn in (operator.pow, operator.ipow)
        if is_power and is_negated(function_ir, expression.rhs):
            expression.rhs = assign(call(as_exponent_of, expression.rhs, expression.lhs))
            expression.static_rhs = ir.UNDEFINED
    elif is_expression(expression, "call"):
        callee, arguments = value_of(function_ir, expression.func), expression.args
        if (
            callee in (pow, operator.pow)
            and len(arguments) == 2
            and is_negated(function_ir, arguments[1])
        ):
            expression.args = [arguments[0], assign(call(as_exponent_of, *arguments[::-1]))]
        elif callee in (int, float) or is_from_math(callee):
            expression.args = [assign(call(to_64_bits, each)) for each in arguments]
            if callee is math.pow:  # on integers, Numba would multiply repeatedly
                expression.args = [assign(call(to_float, each)) for each in expression.args]
        elif getattr(guard(get_definition, function_ir, expression.func), "attr", "") == "item":
            statement.value = call(to_64_bits, assign(expression))


def is_from_math(function: Any) -> bool:
    return getattr(function, "__self__", None) is math


def is_negated(function_ir: Any, variable: Any) -> bool:
    """Whether a variable is a negative integer constant, or is written with a minus sign."""
    definition = guard(get_definition, function_ir, variable)
    if is_expression(definition, "unary"):
        return definition.fn is operator.neg
    value = value_of(function_ir, variable)
    return isinstance(value, int) and value < 0


def value_of(function_ir: Any, variable: Any) -> Any:
    """The integer, function or class that a variable is certain to hold, otherwise None."""
    value = constant_of(function_ir, variable)
    return value if isinstance(value, int) or callable(value) else None


def constant_of(function_ir: Any, variable: Any) -> Any:
    definition = guard(get_definition, function_ir, variable)
    if is_expression(definition, "getattr"):
        return getattr(constant_of(function_ir, definition.value), definition.attr, None)
    return definition.value if isinstance(definition, ir.Const | ir.Global | ir.FreeVar) else None
