"""Functions that only ever run inside their callers.

Numba would make machine code of each, and so of the innermost ones again at every level of calls.
It would also optimise them fully at every level. Here they get no machine code and only a few quick
passes, and the outermost caller does the rest.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.targetconfig import ConfigStack

from zoo.compiler.optimising import OptimisedLibrary, OptimisingCompiler


class InlinedLibrary(OptimisedLibrary):
    def _optimize_final_module(self) -> None:
        """Simplify the code enough for needless reference counting to be found and removed."""
        builder = llvm.create_pass_builder(
            self._codegen._tm, llvm.create_pipeline_tuning_options(1)
        )
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        """Only the variables that hold each function's environment need an address."""
        self._finalize_dynamic_globals()
        variables = self._final_module.global_variables
        shared = [str(each) for each in variables if each.linkage == llvm.Linkage.common]
        module = llvm.parse_assembly("\n".join(shared))
        module.triple, module.data_layout = self._final_module.triple, self._codegen._data_layout
        self._codegen._add_module(module)
        self._codegen._engine.finalize_object()
        self._finalized = True


class InliningCompiler(OptimisingCompiler):
    library_class = InlinedLibrary

    def __init__(self, *arguments: Any) -> None:
        # Where a user's code calls ours, the indices may be theirs, so that copy checks them.
        *_, flags, _ = arguments
        if (caller := ConfigStack.top_or_none()) and caller.boundscheck:
            flags.boundscheck = True
        super().__init__(*arguments)
