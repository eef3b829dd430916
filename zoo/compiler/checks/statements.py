"""Turns each statement of a user's function into LLVM's instructions, with its checks."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, ir, types
from numba.core.lowering import Lower

from zoo.compiler.checks.arrays import Arrays, is_array_of
from zoo.compiler.checks.floats import Floats
from zoo.compiler.checks.integers import Integers, is_masked
from zoo.compiler.checks.locations import locate_errors
from zoo.compiler.checks.numbers import Emitter, Number
from zoo.compiler.checks.operations import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    Program,
    is_expression,
)
from zoo.compiler.checks.python_types import PythonTypes, is_numpy, result_types
from zoo.compiler.checks.unassigned import UnassignedVariables
from zoo.compiler.checks.widening import is_from_math

TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)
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
            self.unassigned.follow(statement, self.emitter)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            self.check_item_write(statement)
        elif isinstance(statement, ir.SetAttr):
            self.check_attribute_write(statement)
        super().lower_inst(statement)
        locate_errors(self.context, [first, *blocks[count:]], statement.loc)

    @property
    def emitter(self) -> Emitter:
        return Emitter(self.context, self.builder)

    def load(self, variable: Any) -> Number:
        if variable.name in self.float_powers:
            return self.float_powers[variable.name]
        kind = self.program.type_of(variable)
        return Number(self._cast_var(variable, kind), kind, self.possible[variable])

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        expression, target = statement.value, statement.target

        def unchecked() -> Any:
            return Lower.lower_assign(self, kind, statement)

        if is_expression(expression, "getitem", "static_getitem"):
            self.check_index(expression.value, expression)
        function, variables = self.program.operation(expression)
        kinds = [self.program.type_of(each) for each in variables]
        if kinds and all(isinstance(each, NUMBERS) for each in kinds):
            own = types.unliteral(self.fndesc.calltypes[expression].return_type)
            value = self.of_numbers(statement, own)
            if value is not None:
                return self.context.cast(self.builder, value, own, kind)
        elif isinstance(kind, types.Array) and function is not None:
            return self.of_arrays(statement, unchecked)
        return unchecked()

    def of_numbers(self, statement: Any, kind: Any) -> Any:
        """An operation's result as `kind`, or None to leave it to Numba after any checks."""
        integers, floats = Integers(self.context, self.builder), Floats(self.context, self.builder)
        function, variables = self.program.operation(statement.value)
        operands = [self.load(each) for each in variables]

        def unchecked() -> Any:
            return self.lower_expr(kind, statement.value)

        if function in ARITHMETIC:
            return self.arithmetic(function, operands, statement.target, kind, unchecked)
        if function in COMPARISONS:
            return floats.compare(function, operands)
        if function is divmod:
            results = result_types(operator.mod, *(each.possible for each in operands))
            if isinstance(kind.dtype, types.Integer):
                integers.require_divisible(operands, results, kind.dtype)
            floats.require_divisor(operands[1], results)
        elif function is np.power and isinstance(kind, types.Integer):
            Arrays(self.context, self.builder).require_exponents(operands[1])
        elif isinstance(function, types.Integer):  # such as `np.uint8(x)`
            self.check_conversion(operands[0], kind)
        elif function in TO_INTEGER and isinstance(kind, types.Integer):
            integers.require_convertible(operands[0], kind)
            if len(operands) == 1 and not isinstance(operands[0].kind, types.Float):
                return integers.cast(operands[0], kind)  # Numba would go through a float
        elif function is round and operands[0].kind == kind == types.float64:
            return None if is_numpy(operands[0].possible) else floats.round_to_digits(*operands)
        elif is_from_math(function) and isinstance(kind, types.Float):
            floats.require_math_result(function, operands, result := unchecked())
            return result
        return None

    def arithmetic(
        self,
        function: Any,
        operands: list[Number],
        target: Any,
        kind: Any,
        unchecked: Callable[[], Any],
    ) -> Any:
        integers, floats = Integers(self.context, self.builder), Floats(self.context, self.builder)
        possible = [each.possible for each in operands]
        results = result_types(function, *possible)
        if all(possible) and not results:
            names = " and ".join(min(cls.__name__ for cls in each) for each in possible)
            message = f"Python has no '{function.__name__}' of {names} here"
            integers.raise_if(cgutils.true_bit, TypeError, message)
        if isinstance(kind, types.Float):
            return floats.operate(function, operands, results, kind)
        if not isinstance(kind, types.Integer):
            if function is operator.invert and not is_numpy(results):
                integers.raise_if(cgutils.true_bit, TypeError, "`~True` is -2 in Python. Use `not`")
            return None
        if function is not operator.pow:
            masked = is_masked(self.program, target)
            return integers.operate(function, operands, results, kind, masked)
        if results == {int} and self.becomes_a_float(target):
            power = floats.power(*operands, results, types.float64)
            self.float_powers[target.name] = Number(power, types.float64, results)
            return self.context.get_constant(kind, 0)  # which nothing reads
        return integers.power(operands, results, kind, unchecked)

    def becomes_a_float(self, variable: Any) -> bool:
        """Whether an integer is only an operand of floats, as the power in `0.5 / 2 ** n` is."""
        match self.program.definitions[variable.name], self.program.uses[variable.name]:
            case [_], [ir.Assign() as use] if variable.is_temp:
                is_float = self.program.type_of(use.target) == types.float64
                return is_float and self.program.operation(use.value)[0] in TAKING_FLOATS
        return False

    def of_arrays(self, statement: Any, unchecked: Callable[[], Any]) -> Any:
        expression, target = statement.value, statement.target
        function, variables = self.program.operation(expression)
        arrays, kind = Arrays(self.context, self.builder), self.program.type_of(target)
        operands = [self.load(each) for each in variables]
        in_place = expression.op == "inplace_binop" and isinstance(operands[0].kind, types.Array)
        if in_place:
            arrays.require_broadcast(*operands)
        elif isinstance(function, np.ufunc) and len(operands) > function.nin:
            for each in operands[: function.nin]:
                arrays.require_broadcast(operands[-1], each)
        if not is_array_of(kind, types.Integer):
            return unchecked()
        if function in POWERS:
            arrays.require_exponents(operands[1])
        result = Number(unchecked(), kind, self.possible[target])
        if function in ARITHMETIC and not in_place and object not in result.possible:
            arrays.require_elements(result, result.possible)
        return result.value

    def check_index(self, array: Any, access: Any) -> None:
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        indexable = isinstance(self.program.type_of(array), types.Array | types.NumpyFlatType)
        if indexable and index is not None:
            Arrays(self.context, self.builder).require_index(self.load(array), self.load(index))

    def check_item_write(self, statement: Any) -> None:
        self.check_index(statement.target, statement)
        if is_array_of(kind := self.program.type_of(statement.target), types.Integer):
            self.check_conversion(self.load(statement.value), kind.dtype)

    def check_conversion(self, number: Number, kind: Any) -> None:
        """NumPy wraps its own integers to another width, as Numba does."""
        if not (isinstance(number.kind, types.Integer) and is_numpy(number.possible)):
            self.emitter.require_convertible(number, kind)

    def check_attribute_write(self, statement: Any) -> None:
        """In Python an attribute takes the new value's type. Here it must hold the value as it is."""
        kind = getattr(self.program.type_of(statement.target), "fields", {}).get(statement.attr)
        number, emitter = self.load(statement.value), self.emitter
        if not isinstance(kind, types.Integer | types.Float) or number.kind == kind:
            return
        if isinstance(kind, types.Integer):
            emitter.require_convertible(number, kind)
        elif isinstance(number.kind, NUMBERS) and np.float32 not in number.possible:
            stored = Number(emitter.cast(number, kind), kind, frozenset())
            back = emitter.cast(stored, number.kind)
            is_float = isinstance(number.kind, types.Float)
            compare = self.builder.fcmp_ordered if is_float else self.builder.icmp_signed
            message = f"'{statement.attr}' starts as {kind}, which cannot hold this value exactly"
            emitter.raise_if(compare("!=", back, number.value), ValueError, message)
