"""Turns objects of `@compiled` classes into machine code. Nothing else in zoo imports Numba."""

from zoo.compiler import simd as simd  # registers the kernels of zoo.parts.nn.matrices
from zoo.compiler.direct_calls import DirectCalls
from zoo.compiler.dispatch import on_compile
from zoo.compiler.failures import explain_failure
from zoo.compiler.lowering import call, is_lowered, lower, plain_agents

__all__ = [
    "DirectCalls",
    "call",
    "explain_failure",
    "is_lowered",
    "lower",
    "on_compile",
    "plain_agents",
]
