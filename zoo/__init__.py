"""The public API: the classes that plugins build on, and `run` and `load` for scripts.

Reusable pieces of algorithms are in `zoo.parts`.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zoo.api.policy import Policy
    from zoo.api.results import Results, load, run
    from zoo.interface.agent import (
        Agent,
        Form,
        Planner,
        Predictor,
        SelfTrainingAgent,
        Task,
        Transition,
    )
    from zoo.interface.decorators import compiled, interpreted
    from zoo.interface.errors import BadInput, BudgetTooSmall, Unsuitable
    from zoo.interface.gauges import Gauge
    from zoo.interface.hooks import hookimpl
    from zoo.interface.model import Model, Twin
else:

    def __getattr__(name):
        """Import a public name when it is first used.

        This keeps `zoo --help` quick, and keeps `zoo.api` out of the code that a run's key covers.
        """
        if name not in __all__:
            raise AttributeError(f"module 'zoo' has no attribute '{name}'")
        for module in (
            "zoo.interface.agent",
            "zoo.interface.decorators",
            "zoo.interface.errors",
            "zoo.interface.gauges",
            "zoo.interface.hooks",
            "zoo.interface.model",
        ):
            members = vars(importlib.import_module(module))
            globals().update({each: members[each] for each in members.keys() & __all__})
        if name in globals():
            return globals()[name]
        module = "zoo.api.policy" if name == "Policy" else "zoo.api.results"
        return getattr(importlib.import_module(module), name)

    def __dir__():
        return __all__


__all__ = [
    "Agent",
    "BadInput",
    "BudgetTooSmall",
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
