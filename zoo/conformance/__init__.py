"""Checks that an agent or an environment follows the rules that fair scores depend on."""

from zoo.conformance.findings import Finding
from zoo.conformance.suite import assert_conforms, check

__all__ = ["Finding", "assert_conforms", "check"]
