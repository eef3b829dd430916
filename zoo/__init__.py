"""What a plugin builds on, and `run` and `load` for scripts and notebooks.

Reusable pieces of algorithms are in `zoo.parts`.
"""

import importlib
from typing import TYPE_CHECKING

from zoo.agent import Agent, Form, Planner, Predictor, SelfTrainingAgent, Task, Transition
from zoo.errors import BadInput, Unsuitable
from zoo.gauges import Gauge
from zoo.hooks import hookimpl
from zoo.marks import compiled, interpreted
from zoo.model import Model, Twin

if TYPE_CHECKING:
    from zoo.api.policy import Policy
    from zoo.api.results import Results, load, run
else:

    def __getattr__(name):
        """These are imported on first use: no run needs them, and no key should cover them."""
        if name not in __all__:
            raise AttributeError(f"module 'zoo' has no attribute '{name}'")
        module = "zoo.api.policy" if name == "Policy" else "zoo.api.results"
        return getattr(importlib.import_module(module), name)


__all__ = [
    "Agent",
    "BadInput",
    "Form",
    "Gauge",
    "Model",
    "Planner",
    "Policy",
    "Predictor",
    "Results",
    "SelfTrainingAgent",
    "Task",
    "Transition",
    "Twin",
    "Unsuitable",
    "compiled",
    "hookimpl",
    "interpreted",
    "load",
    "run",
]
