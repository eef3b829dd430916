"""Numba's compiler pipeline, with three of its passes replaced by versions that add the checks."""

from typing import Any

from numba.core import ir, types
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.typed_passes import (
    NativeLowering,
    NopythonRewrites,
    NopythonTypeInference,
)

from zoo.compiler.checks.arrays import is_array_of
from zoo.compiler.checks.numba_ir import assignments, is_expression
from zoo.compiler.checks.statements import CheckedLower
from zoo.compiler.checks.widening import value_of, widen
from zoo.compiler.extensions import jitable_options
from zoo.compiler.inlining import InliningCompiler


@register_pass(mutates_CFG=False, analysis_only=False)
class CheckedTypeInference(NopythonTypeInference):  # type: ignore[misc]
    _name = "zoo_checked_type_inference"

    def run_pass(self, state: Any) -> Any:
        widen(state.func_ir)
        for statement in assignments(state.func_ir):
            if is_expression(statement.value, "call"):
                prepare_callee(value_of(state.func_ir, statement.value.func))
            elif is_inner_function(statement.value, state.func_id.func):
                statement.value.value._compiler.pipeline_class = CheckedCompiler
        return super().run_pass(state)


def is_inner_function(value: Any, outer: Any) -> bool:
    """Whether a value is a function defined inside `outer`.

    Numba compiles a `lambda` that is passed on, for example to `sorted`, as if it were a global.
    """
    is_jitted = isinstance(value, ir.Global) and isinstance(value.value, Dispatcher)
    return is_jitted and outer.__globals__.get(value.name) is not value.value


def prepare_callee(callee: Any) -> None:
    """Make a function that the user compiled with Numba behave as when Python calls it.

    A `@register_jitable` function runs as Python when Python calls it, so it gets the checks. An
    `@njit` function or a jitclass is machine code either way, but must not inherit its caller's
    handling of division by zero.
    """
    for options in jitable_options(callee):
        options.setdefault("pipeline_class", CheckedCompiler)
    methods = getattr(getattr(callee, "class_type", None), "jit_methods", {})
    for function in (callee, *methods.values()):
        if isinstance(function, Dispatcher):
            function.targetoptions.setdefault("error_model", "python")


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedRewrites(NopythonRewrites):  # type: ignore[misc]
    """Stops Numba from fusing operations on integer arrays, so that each can be checked."""

    _name = "zoo_checked_rewrites"

    def run_pass(self, state: Any) -> Any:
        hidden = [
            (each.value, each.value.op)
            for each in assignments(state.func_ir)
            if is_expression(each.value, "binop", "unary", "call")
            and is_array_of(state.typemap[each.target.name], types.Integer)
        ]
        for expression, _ in hidden:
            expression.op = "hidden"
        changed = super().run_pass(state)
        for expression, op in hidden:
            expression.op = op
        return changed


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):  # type: ignore[misc]
    _name = "zoo_checked_lowering"
    lowering_class = CheckedLower


REPLACEMENTS = {
    NopythonTypeInference: CheckedTypeInference,
    NopythonRewrites: CheckedRewrites,
    NativeLowering: CheckedLowering,
}


class CheckedCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        *_, flags, _ = arguments
        flags.boundscheck = True
        super().__init__(*arguments)

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(REPLACEMENTS.get(step, step), text) for step, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


class CheckedInliningCompiler(CheckedCompiler, InliningCompiler):
    pass
