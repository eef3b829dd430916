"""What a plugin builds on. Reusable pieces of algorithms are in `zoo.parts`."""

from zoo.agent import Agent, Form, Planner, Predictor, SelfTrainingAgent, Task, Transition
from zoo.errors import Unsuitable
from zoo.gauges import Gauge
from zoo.hooks import hookimpl
from zoo.marks import compiled, interpreted
from zoo.model import Model, Twin

__all__ = [
    "Agent",
    "Form",
    "Gauge",
    "Model",
    "Planner",
    "Predictor",
    "SelfTrainingAgent",
    "Task",
    "Transition",
    "Twin",
    "Unsuitable",
    "compiled",
    "hookimpl",
    "interpreted",
]
