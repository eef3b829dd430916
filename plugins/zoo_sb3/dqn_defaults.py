"""The defaults of `sb3-dqn`, which fit the task and the budget.

benchmarks/dqn_defaults.py chooses them. Targets are one-step, because SB3's longer returns count
the cost of exploratory actions as if the policy had chosen them.
"""

from typing import Any

from gymnasium import spaces

from zoo import Task
from zoo.parts.nn.dqn_defaults import BudgetSettings, for_task
from zoo.parts.nn.parameters import image_defaults

FINITE = BudgetSettings(
    learning_rate=0.0028,
    gamma=0.9,
    batch_size=128,
    width=64,
    updates=5_000,
    target_syncs=521,
    exploration_fraction=0.5,
    exploration_final_eps=0.2,
)
CONTINUOUS = BudgetSettings(
    learning_rate=0.0045,
    gamma=0.98,
    batch_size=128,
    width=128,
    updates=5_000,
    target_syncs=249,
    exploration_fraction=0.15,
    exploration_final_eps=0.17,
)
LONG_CONTINUOUS = BudgetSettings(
    learning_rate=0.0089,
    gamma=0.99,
    batch_size=128,
    width=128,
    updates=5_000,
    target_syncs=75,
    exploration_fraction=0.2,
    exploration_final_eps=0.03,
)


def fitted_defaults(task: Task, cnn: bool) -> dict[str, Any]:
    """`cnn` says whether the network is convolutional."""
    if cnn:
        # The CNN ends in a hidden layer of its own, but a Dict's other parts bypass it.
        layers = (64, 64) if isinstance(task.observation_space, spaces.Dict) else ()
        defaults = image_defaults(task) | {"net_arch": layers}
    else:
        defaults = for_task(task, FINITE, CONTINUOUS, LONG_CONTINUOUS)
    return defaults | {"learning_rate_decay": 1.0}
