"""The settings of `preset: textbook`. The paper's own settings suit 50 million Atari steps."""

from dataclasses import replace
from typing import Any

from zoo import Task
from zoo.parts.nn.dqn_defaults import BudgetSettings, for_task
from zoo.parts.nn.parameters import image_defaults
from zoo.parts.replay.image_frames import sees_images

# benchmarks/dqn_defaults.py chooses FINITE and CONTINUOUS.
FINITE = BudgetSettings(
    learning_rate=0.0005,
    gamma=0.95,
    batch_size=64,
    width=64,
    updates=10_000,
    target_syncs=200,
    exploration_fraction=0.5,
    exploration_final_eps=0.2,
)
CONTINUOUS = BudgetSettings(
    learning_rate=0.001,
    gamma=0.98,
    batch_size=64,
    width=64,
    updates=25_000,
    target_syncs=249,
    exploration_fraction=0.15,
    exploration_final_eps=0.17,
)
# For long budgets. With CONTINUOUS, no seed learns MountainCar.
LONG_CONTINUOUS = replace(
    CONTINUOUS, learning_rate=0.003, target_syncs=100, exploration_final_eps=0.035
)


def textbook_defaults(task: Task) -> dict[str, Any]:
    if sees_images(task):
        return image_defaults(task)
    return for_task(task, FINITE, CONTINUOUS, LONG_CONTINUOUS)
