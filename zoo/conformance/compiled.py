"""Trains an agent compiled and as plain Python, on one seed, and compares what it learned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.compiler import plain_agents
from zoo.conformance.findings import CheckFailed, errors_as_failures
from zoo.conformance.probe_envs import ProbeSpaces, ring
from zoo.conformance.probe_runs import ProbeRunner, TrainedAgent

ROUNDING = 1e-4  # relative to the largest number compared, so that float32's errors can add up
FIX = (
    "Look for a global that changes, which compiled code reads only once; for `random` or "
    "`np.random`, whose draws differ if compiled (use `rng`); and for float32 arithmetic, whose "
    "last digits differ and can break a tie. `@zoo.interpreted` keeps a method in Python."
)


def compare_with_plain(runner: ProbeRunner, probe_spaces: ProbeSpaces, steps: int) -> bool:
    """Return whether the two runs are equal. Raise CheckFailed if more than rounding differs."""
    compiled = dict(comparable_results(runner.train(ring(), probe_spaces, steps)))
    fix = "Correct that error, which compiled code does not detect."
    with plain_agents(), errors_as_failures(f"With {probe_spaces}, it fails as plain Python", fix):
        plain = dict(comparable_results(runner.train(ring(), probe_spaces, steps)))
    for name in {**compiled, **plain}:
        if difference := describe_difference(compiled.get(name), plain.get(name)):
            raise CheckFailed(
                f"With {probe_spaces}, after {steps:,} steps, {name} {difference}.", FIX
            )
    return all(np.array_equal(compiled[name], plain[name], equal_nan=True) for name in compiled)


def comparable_results(trained: TrainedAgent) -> Iterator[tuple[str, Any]]:
    for name, array in trained.arrays.items():
        yield f"'{name}'", array
    yield "its score while training", trained.result.online or 0.0
    yield "its deployed policy", trained.outputs()


def describe_difference(compiled: Any, plain: Any) -> str | None:
    if compiled is None or plain is None or np.shape(compiled) != np.shape(plain):
        return "has another shape compiled than as plain Python"
    compiled, plain = (np.ravel(each).astype(np.float64) for each in (compiled, plain))
    tolerance = ROUNDING * np.abs(plain[np.isfinite(plain)]).max(initial=0)
    differing = np.flatnonzero(~np.isclose(compiled, plain, 0, tolerance, equal_nan=True))
    if not differing.size:
        return None
    at = differing[0]
    return f"has {compiled[at]:.6g} compiled, where as plain Python it has {plain[at]:.6g}"
