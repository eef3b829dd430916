"""The defaults of `sb3-dqn`, which fit the task and the budget."""

from typing import Any

from zoo import Task
from zoo.parts.deep_parameters import q_learning_defaults


def fitted_defaults(task: Task, cnn: bool) -> dict[str, Any]:
    """`cnn` says whether the network is convolutional."""
    return q_learning_defaults(task, {})
