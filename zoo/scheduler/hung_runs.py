"""Decides when a run that takes no step has hung."""

import time

from zoo.processes.child import SET_UP_ALLOWANCE
from zoo.records.spec import PackedSpec
from zoo.scheduler.messages import Heartbeat


def deadline(spec: PackedSpec, message: object) -> tuple[float, str]:
    """Return when the run will count as hung, given its latest message, and the error for that."""
    allowance = 0 if isinstance(message, Heartbeat) and message.training else SET_UP_ALLOWANCE
    reason = f"it hung: no step in {spec.patience:g} s. If it needs longer, raise 'patience'"
    return time.monotonic() + spec.patience + allowance, reason
