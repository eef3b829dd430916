"""The settings of `preset: textbook`. The paper's own suit 50 million steps of Atari."""

from typing import Any

from zoo import Task
from zoo.parts.budget_settings import BudgetSettings
from zoo.parts.deep_parameters import image_defaults, is_finite, likely_steps
from zoo.parts.frames import sees_images

# Chosen by benchmarks/dqn_defaults.py
FINITE = BudgetSettings(0.001, 0.9, 32, 64, 10000, 100, 0.5, 0.1)
CONTINUOUS = BudgetSettings(0.001, 0.9, 32, 64, 10000, 100, 0.5, 0.1)


def textbook_defaults(task: Task) -> dict[str, Any]:
    if sees_images(task):
        return image_defaults(task)
    settings = FINITE if is_finite(task.observation_space) else CONTINUOUS
    return settings.for_budget(likely_steps(task))
