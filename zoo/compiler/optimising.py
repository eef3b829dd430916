"""Makes zoo's own code faster than Numba alone would, with the same results.

A step of a tabular agent is a few loops over a handful of actions, and a few dozen reads and writes
of fields. Numba's defaults suit long loops over large arrays instead.
"""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


def set_alias_class(access: Any, name: str) -> None:
    """Promise LLVM that this load or store shares no memory with one of another class.

    LLVM can then keep a field in a register while an array is written to. An access with no class
    may overlap any other.
    """
    module = access.module
    root = module.add_metadata(["zoo"])
    kind = module.add_metadata([name, root, cgutils.intp_t(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, cgutils.intp_t(0)]))


def set_fixed_address(load: Any, size: int) -> None:
    """Promise LLVM that this load always gives one address, at which `size` bytes can be read.

    LLVM can then read from there once, before a loop, even if the loop only does so in a branch.
    """
    facts = {"invariant.load": [], "noundef": [], "dereferenceable": [size], "align": [8]}
    for name, numbers in facts.items():
        load.set_metadata(name, load.module.add_metadata(list(map(cgutils.intp_t, numbers))))


class OptimisingLower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        """Tell LLVM that the records of the lowered objects among the arguments can be read."""
        super().pre_lower()
        arguments = self.call_conv.get_arguments(self.function)
        for argument, kind in zip(arguments, self.fndesc.argtypes, strict=False):
            if not hasattr(kind, "record_size"):
                break  # other types may take several of LLVM's arguments, or none
            argument.attributes.dereferenceable, argument.attributes.align = kind.record_size, 8

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        is_next = expression.op == "iternext"
        if is_next and self.typeof(expression.value.name) == types.range_iter64_type:
            return self.next_in_range(result_type, self.loadvar(expression.value.name))
        return super().lower_expr(result_type, expression)

    def next_in_range(self, pair_type: Any, iterator: Any) -> Any:
        """Numba advances a range under a condition, which hides from LLVM that it just counts up.

        LLVM would then keep the test for a negative index, at every use of the loop's variable.
        """
        builder, pair = self.builder, self.context.make_helper(self.builder, pair_type)
        state = self.context.make_helper(builder, types.range_iter64_type, iterator)
        value, left = builder.load(state.iter), builder.load(state.count)
        builder.store(builder.add(value, state.step, flags=["nsw"]), state.iter)
        builder.store(builder.sub(left, left.type(1), flags=["nsw"]), state.count)
        pair.first, pair.second = value, builder.icmp_signed(">", left, left.type(0))
        return pair._getvalue()

    def post_lower(self) -> None:
        """Put all memory but fields and generators' states, such as arrays' items, in one class."""
        for block in self.function.blocks:
            for each in block.instructions:
                if isinstance(each, ir.LoadInstr | ir.StoreInstr) and not each.metadata:
                    set_alias_class(each, "other")
        super().post_lower()


@register_pass(mutates_CFG=True, analysis_only=False)
class OptimisingLowering(NativeLowering):  # type: ignore[misc]
    _name = "zoo_optimising_lowering"
    lowering_class = OptimisingLower


class OptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Runs LLVM's passes once, over the whole module."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(3)
        options.loop_vectorization = options.loop_interleaving = options.loop_unrolling = True
        options.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class OptimisingCompiler(Compiler):  # type: ignore[misc]
    library_class = OptimisedLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library_class(self.state.targetctx.codegen(), "zoo")
        self.state.library.enable_object_caching()

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (OptimisingLowering if step is NativeLowering else step, text)
            for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
