"""Functions that only ever run inside their callers.

Numba would make machine code of each, and so of the innermost ones again at every level of calls.
That is a quarter of the time to compile a training loop, and none of that code would ever run.
Each is still optimised: without that, the loops of an exact score on a large grid ran far slower.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.targetconfig import ConfigStack

from zoo.compiler.optimising import OptimisedLibrary, OptimisingCompiler


class InlinedLibrary(OptimisedLibrary):
    transforms_loops = False  # the outermost caller does, once it knows the loops' lengths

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
