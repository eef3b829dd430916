"""Checks that an agent or an environment keeps the promises that fair scores rest on."""

from zoo.conformance.findings import Finding
from zoo.conformance.suite import assert_conforms, check

__all__ = ["Finding", "assert_conforms", "check"]
