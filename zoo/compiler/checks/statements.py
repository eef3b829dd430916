"""Turns each statement of a user's function into LLVM's instructions, with its checks."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, ir, types
from numba.core.lowering import Lower

from zoo.compiler.checks.arrays import ArrayChecks, is_array_of
from zoo.compiler.checks.emitter import Operand
from zoo.compiler.checks.error_locations import locate_errors
from zoo.compiler.checks.functions import FunctionChecks
from zoo.compiler.checks.integers import is_masked
from zoo.compiler.checks.numba_ir import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    TypedFunction,
    is_expression,
)
from zoo.compiler.checks.python_types import PythonTypes, is_numpy, result_types
from zoo.compiler.checks.unassigned import UnassignedVariables

TAKING_FLOATS = (operator.add, operator.sub, operator.mul, operator.truediv)
POWERS = (operator.pow, np.power)


class CheckedLower(Lower):  # type: ignore[misc]
    """Numba's lowering of one function, with checks emitted around its statements."""

    def init(self) -> None:
        super().init()
        self.program = TypedFunction(self.func_ir, self.fndesc.typemap)
        self.python_types = PythonTypes(self.program)
        self.unassigned = UnassignedVariables(self.program)
        self.float_powers: dict[str, Operand] = {}

    def lower_inst(self, statement: Any) -> None:
        blocks = self.builder.function.blocks
        first, count = self.builder.block, len(blocks)
        if not self.generator_info:  # a generator's variables do not stay on the stack
            self.unassigned.follow(statement, self.numbers)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            self.check_item_write(statement)
        elif isinstance(statement, ir.SetAttr):
            self.check_attribute_write(statement)
        super().lower_inst(statement)
        locate_errors(self.context, [first, *blocks[count:]], statement.loc)

    @property
    def numbers(self) -> FunctionChecks:
        return FunctionChecks(self.context, self.builder)

    @property
    def arrays(self) -> ArrayChecks:
        return ArrayChecks(self.context, self.builder)

    def load(self, variable: Any) -> Operand:
        if variable.name in self.float_powers:
            return self.float_powers[variable.name]
        numba_type = self.program.type_of(variable)
        return Operand(
            self._cast_var(variable, numba_type), numba_type, self.python_types[variable]
        )

    def lower_assign(self, numba_type: Any, statement: Any) -> Any:
        expression = statement.value
        if is_expression(expression, "getitem", "static_getitem"):
            self.check_index(expression.value, expression)
        elif is_expression(expression, "call"):
            self.check_draw(expression)
        function, variables = self.program.operation(expression)
        if not variables:
            return super().lower_assign(numba_type, statement)
        result_type = types.unliteral(self.fndesc.calltypes[expression].return_type)
        if isinstance(result_type, types.Array):
            value = self.lower_arrays(statement, result_type)
        elif all(isinstance(self.program.type_of(each), NUMBERS) for each in variables):
            value = self.lower_numbers(statement, result_type)
        elif function is sum and isinstance(result_type, types.Integer):
            value = self.lower_expr(result_type, expression)
            self.numbers.require_sum(
                self.load(variables[0]), Operand(value, result_type, frozenset())
            )
        else:
            value = None
        if value is None:
            return super().lower_assign(numba_type, statement)
        return self.context.cast(self.builder, value, result_type, numba_type)

    def lower_numbers(self, statement: Any, numba_type: Any) -> Any:
        """Check an operation on numbers. Return its result, or None to have Numba compute it."""
        function, variables = self.program.operation(statement.value)
        operands = [self.load(each) for each in variables]
        unchecked = functools.partial(self.lower_expr, numba_type, statement.value)
        if function in ARITHMETIC:
            return self.arithmetic(function, operands, statement.target, numba_type, unchecked)
        if function in COMPARISONS:
            return self.numbers.compare(function, operands)
        if function is np.power and isinstance(numba_type, types.Integer):
            results = result_types(function, *(each.python_types for each in operands))
            return self.numbers.integer_power(operands, results, numba_type, unchecked)
        return self.numbers.call(function, operands, numba_type, unchecked)

    def arithmetic(
        self,
        function: Any,
        operands: list[Operand],
        target: Any,
        numba_type: Any,
        unchecked: Callable[[], Any],
    ) -> Any:
        numbers, python_types = self.numbers, [each.python_types for each in operands]
        results = result_types(function, *python_types)
        if all(python_types) and not results:
            names = " and ".join(min(cls.__name__ for cls in each) for each in python_types)
            message = f"Python has no '{function.__name__}' of {names} here"
            numbers.raise_if(cgutils.true_bit, TypeError, message)
        if isinstance(numba_type, types.Float):
            return numbers.float_operation(function, operands, results, numba_type)
        if not isinstance(numba_type, types.Integer):
            if function is operator.invert and not is_numpy(results):
                numbers.raise_if(cgutils.true_bit, TypeError, "`~True` is -2 in Python. Use `not`")
            return None
        if function is not operator.pow:
            masked = is_masked(self.program, target)
            return numbers.integer_operation(function, operands, results, numba_type, masked)
        if results == {int} and self.becomes_a_float(target):
            power = numbers.float_power(operands[0], operands[1], results, types.float64)
            self.float_powers[target.name] = Operand(power, types.float64, results)
            return self.context.get_constant(numba_type, 0)  # unused: `load` gives the float
        return numbers.integer_power(operands, results, numba_type, unchecked)

    def becomes_a_float(self, variable: Any) -> bool:
        """Whether an integer is used only to compute a float, like the power in `0.5 / 2 ** n`."""
        match self.program.definitions[variable.name], self.program.uses[variable.name]:
            case [_], [ir.Assign() as use] if variable.is_temp:
                is_float = self.program.type_of(use.target) == types.float64
                return is_float and self.program.operation(use.value)[0] in TAKING_FLOATS
        return False

    def lower_arrays(self, statement: Any, numba_type: Any) -> Any:
        """Check an operation on arrays. Return its result, or None to have Numba compute it."""
        expression, arrays = statement.value, self.arrays
        function, variables = self.program.operation(expression)
        if not (function in ARITHMETIC or isinstance(function, np.ufunc)):
            return None
        operands = [self.load(each) for each in variables]
        if function in POWERS and is_array_of(numba_type, types.Integer):
            arrays.require_exponents(operands[1])
        unchecked = functools.partial(self.lower_expr, numba_type, expression)
        if expression.op == "inplace_binop" and isinstance(operands[0].numba_type, types.Array):
            output, operand = operands
            arrays.require_broadcast(output, operand)
            may_overlap = getattr(operand.numba_type, "dtype", None) == numba_type.dtype
            if may_overlap and not self.program.is_new_array(expression.rhs):
                return arrays.in_place(expression.fn, output, operand, unchecked)
            return None
        if isinstance(function, np.ufunc) and len(operands) > function.nin:  # it has an `out`
            for each in operands[: function.nin]:
                arrays.require_broadcast(operands[-1], each)
            return None
        if not is_array_of(numba_type, types.Integer):
            return None
        result = Operand(unchecked(), numba_type, self.python_types[statement.target])
        arrays.require_elements(result)
        return result.value

    def check_draw(self, call: Any) -> None:
        """Raise on an empty range in `rng.integers`, where Numba returns an arbitrary number."""
        owner = getattr(self.program.type_of(call.func), "this", None)
        name = getattr(self.program.origin(call.func), "attr", "")
        if isinstance(owner, types.NumPyRandomGeneratorType) and name == "integers":
            names = ("low", "high", "size", "dtype", "endpoint")
            given = dict(zip(names, call.args, strict=False)) | dict(call.kws)
            if {"low", "high"} <= given.keys() and "endpoint" not in given:
                low, high = self.load(given["low"]), self.load(given["high"])
                if all(isinstance(each.numba_type, types.Integer) for each in (low, high)):
                    is_empty = self.builder.icmp_signed(">=", *map(self.numbers.wide, (low, high)))
                    self.numbers.raise_if(is_empty, ValueError, "low >= high")

    def check_index(self, array: Any, access: Any) -> None:
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        indexable = isinstance(self.program.type_of(array), types.Array | types.NumpyFlatType)
        if indexable and index is not None:
            self.arrays.require_index(self.load(array), self.load(index))

    def check_item_write(self, statement: Any) -> None:
        self.check_index(statement.target, statement)
        if is_array_of(numba_type := self.program.type_of(statement.target), types.Integer):
            self.numbers.require_storable(self.load(statement.value), numba_type.dtype)

    def check_attribute_write(self, statement: Any) -> None:
        """Check that an attribute's type holds a new value exactly, since it cannot change type."""
        numba_type = getattr(self.program.type_of(statement.target), "fields", {}).get(
            statement.attr
        )
        if isinstance(numba_type, types.Integer):
            self.numbers.require_convertible(self.load(statement.value), numba_type)
        elif isinstance(numba_type, types.Float):
            message = (
                f"'{statement.attr}' starts as {numba_type}, which cannot hold this value exactly"
            )
            self.numbers.require_exact(self.load(statement.value), numba_type, message)
