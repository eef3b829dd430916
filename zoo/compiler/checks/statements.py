"""Turns each statement of a user's function into LLVM's instructions, with its checks."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, ir, types
from numba.core.lowering import Lower

from zoo.compiler.checks.arrays import Arrays, is_array_of
from zoo.compiler.checks.functions import Functions
from zoo.compiler.checks.integers import is_masked
from zoo.compiler.checks.locations import locate_errors
from zoo.compiler.checks.numbers import Number
from zoo.compiler.checks.operations import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    Program,
    is_expression,
)
from zoo.compiler.checks.python_types import PythonTypes, is_numpy, result_types
from zoo.compiler.checks.unassigned import UnassignedVariables

TAKING_FLOATS = (operator.add, operator.sub, operator.mul, operator.truediv)
POWERS = (operator.pow, np.power)


class CheckedLower(Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.program = Program(self.func_ir, self.fndesc.typemap)
        self.possible = PythonTypes(self.program)
        self.unassigned = UnassignedVariables(self.program)
        self.float_powers: dict[str, Number] = {}

    def lower_inst(self, statement: Any) -> None:
        blocks = self.builder.function.blocks
        first, count = self.builder.block, len(blocks)
        if not self.generator_info:  # whose variables do not stay on the stack
            self.unassigned.follow(statement, self.numbers)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            self.check_item_write(statement)
        elif isinstance(statement, ir.SetAttr):
            self.check_attribute_write(statement)
        super().lower_inst(statement)
        locate_errors(self.context, [first, *blocks[count:]], statement.loc)

    @property
    def numbers(self) -> Functions:
        return Functions(self.context, self.builder)

    @property
    def arrays(self) -> Arrays:
        return Arrays(self.context, self.builder)

    def load(self, variable: Any) -> Number:
        if variable.name in self.float_powers:
            return self.float_powers[variable.name]
        kind = self.program.type_of(variable)
        return Number(self._cast_var(variable, kind), kind, self.possible[variable])

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        expression = statement.value
        if is_expression(expression, "getitem", "static_getitem"):
            self.check_index(expression.value, expression)
        elif is_expression(expression, "call"):
            self.check_draw(expression)
        function, variables = self.program.operation(expression)
        if not variables:
            return super().lower_assign(kind, statement)
        own = types.unliteral(self.fndesc.calltypes[expression].return_type)
        if isinstance(own, types.Array):
            value = self.of_arrays(statement, own)
        elif all(isinstance(self.program.type_of(each), NUMBERS) for each in variables):
            value = self.of_numbers(statement, own)
        elif function is sum and isinstance(own, types.Integer):
            value = self.lower_expr(own, expression)
            self.numbers.require_sum(self.load(variables[0]), Number(value, own, frozenset()))
        else:
            value = None
        if value is None:
            return super().lower_assign(kind, statement)
        return self.context.cast(self.builder, value, own, kind)

    def of_numbers(self, statement: Any, kind: Any) -> Any:
        """An operation's result as `kind`, or None to leave it to Numba after any checks."""
        function, variables = self.program.operation(statement.value)
        operands = [self.load(each) for each in variables]
        unchecked = functools.partial(self.lower_expr, kind, statement.value)
        if function in ARITHMETIC:
            return self.arithmetic(function, operands, statement.target, kind, unchecked)
        if function in COMPARISONS:
            return self.numbers.compare(function, operands)
        if function is np.power and isinstance(kind, types.Integer):
            results = result_types(function, *(each.possible for each in operands))
            return self.numbers.integer_power(operands, results, kind, unchecked)
        return self.numbers.call(function, operands, kind, unchecked)

    def arithmetic(
        self,
        function: Any,
        operands: list[Number],
        target: Any,
        kind: Any,
        unchecked: Callable[[], Any],
    ) -> Any:
        numbers, possible = self.numbers, [each.possible for each in operands]
        results = result_types(function, *possible)
        if all(possible) and not results:
            names = " and ".join(min(cls.__name__ for cls in each) for each in possible)
            message = f"Python has no '{function.__name__}' of {names} here"
            numbers.raise_if(cgutils.true_bit, TypeError, message)
        if isinstance(kind, types.Float):
            return numbers.float_operation(function, operands, results, kind)
        if not isinstance(kind, types.Integer):
            if function is operator.invert and not is_numpy(results):
                numbers.raise_if(cgutils.true_bit, TypeError, "`~True` is -2 in Python. Use `not`")
            return None
        if function is not operator.pow:
            masked = is_masked(self.program, target)
            return numbers.integer_operation(function, operands, results, kind, masked)
        if results == {int} and self.becomes_a_float(target):
            power = numbers.float_power(operands[0], operands[1], results, types.float64)
            self.float_powers[target.name] = Number(power, types.float64, results)
            return self.context.get_constant(kind, 0)  # which nothing reads
        return numbers.integer_power(operands, results, kind, unchecked)

    def becomes_a_float(self, variable: Any) -> bool:
        """Whether an integer is only an operand of floats, as the power in `0.5 / 2 ** n` is."""
        match self.program.definitions[variable.name], self.program.uses[variable.name]:
            case [_], [ir.Assign() as use] if variable.is_temp:
                is_float = self.program.type_of(use.target) == types.float64
                return is_float and self.program.operation(use.value)[0] in TAKING_FLOATS
        return False

    def of_arrays(self, statement: Any, kind: Any) -> Any:
        """The same for an operation that gives an array."""
        expression, arrays = statement.value, self.arrays
        function, variables = self.program.operation(expression)
        if not (function in ARITHMETIC or isinstance(function, np.ufunc)):
            return None
        operands = [self.load(each) for each in variables]
        if function in POWERS and is_array_of(kind, types.Integer):
            arrays.require_exponents(operands[1])
        unchecked = functools.partial(self.lower_expr, kind, expression)
        if expression.op == "inplace_binop" and isinstance(operands[0].kind, types.Array):
            output, operand = operands
            arrays.require_broadcast(output, operand)
            may_overlap = getattr(operand.kind, "dtype", None) == kind.dtype
            if may_overlap and not self.program.is_new_array(expression.rhs):
                return arrays.in_place(expression.fn, output, operand, unchecked)
            return None
        if isinstance(function, np.ufunc) and len(operands) > function.nin:  # it has an `out`
            for each in operands[: function.nin]:
                arrays.require_broadcast(operands[-1], each)
            return None
        if not is_array_of(kind, types.Integer):
            return None
        result = Number(unchecked(), kind, self.possible[statement.target])
        arrays.require_elements(result)
        return result.value

    def check_draw(self, call: Any) -> None:
        """Numba's `rng.integers(0, 0)` gives any number at all."""
        owner = getattr(self.program.type_of(call.func), "this", None)
        name = getattr(self.program.origin(call.func), "attr", "")
        if isinstance(owner, types.NumPyRandomGeneratorType) and name == "integers":
            given = dict(
                zip(("low", "high", "size", "dtype", "endpoint"), call.args, strict=False)
            ) | dict(call.kws)
            if {"low", "high"} <= given.keys() and "endpoint" not in given:
                low, high = self.load(given["low"]), self.load(given["high"])
                if isinstance(low.kind, types.Integer) and isinstance(high.kind, types.Integer):
                    is_empty = self.builder.icmp_signed(">=", *map(self.numbers.wide, (low, high)))
                    self.numbers.raise_if(is_empty, ValueError, "low >= high")

    def check_index(self, array: Any, access: Any) -> None:
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        indexable = isinstance(self.program.type_of(array), types.Array | types.NumpyFlatType)
        if indexable and index is not None:
            self.arrays.require_index(self.load(array), self.load(index))

    def check_item_write(self, statement: Any) -> None:
        self.check_index(statement.target, statement)
        if is_array_of(kind := self.program.type_of(statement.target), types.Integer):
            self.numbers.require_storable(self.load(statement.value), kind.dtype)

    def check_attribute_write(self, statement: Any) -> None:
        """In Python an attribute takes its new value's type. Here it must hold the value as is."""
        kind = getattr(self.program.type_of(statement.target), "fields", {}).get(statement.attr)
        if isinstance(kind, types.Integer):
            self.numbers.require_convertible(self.load(statement.value), kind)
        elif isinstance(kind, types.Float):
            message = f"'{statement.attr}' starts as {kind}, which cannot hold this value exactly"
            self.numbers.require_exact(self.load(statement.value), kind, message)
