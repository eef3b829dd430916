"""Deep agents' parameters, in Stable-Baselines3's names and meanings, and their shared defaults."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from zoo.interface.agent import Task
from zoo.parts.parameters import LARGEST, Count, Positive, PositiveShare
from zoo.parts.replay.image_frames import sees_images
from zoo.parts.schedules import Share

LearningRate = Annotated[Positive, Field(description="Adam's step size; less on large budgets.")]
LearningRateDecay = Annotated[
    Share, Field(description="The share of the step size that is gone, linearly, by the end.")
]
BufferSize = Annotated[Count, Field(description="Steps that replay holds.")]
LearningStarts = Annotated[
    int, Field(ge=0, le=LARGEST, description="Random steps before updates; less on small budgets.")
]
BatchSize = Annotated[int, Field(ge=1, le=65_536, description="Steps in a minibatch.")]
Tau = Annotated[PositiveShare, Field(description="How far a sync moves the target network.")]
TrainFreq = Annotated[Count, Field(description="Steps between rounds of updates.")]
GradientSteps = Annotated[
    int, Field(ge=-1, le=LARGEST, description="Updates in a round; -1 means train_freq.")
]
TargetUpdateInterval = Annotated[
    Count, Field(description="Steps between target syncs; less on small budgets.")
]
ExplorationFraction = Annotated[
    PositiveShare, Field(description="Share of the budget over which ε falls; less on large ones.")
]
ExplorationInitialEps = Annotated[Share, Field(description="ε at the start.")]
ExplorationFinalEps = Annotated[Share, Field(description="ε after its fall.")]
MaxGradNorm = Annotated[Positive, Field(description="The gradient's norm is clipped to this.")]
NetArch = Annotated[
    tuple[Annotated[int, Field(ge=1, le=16_384)], ...],
    Field(max_length=64, description="Widths of the hidden layers, after any CNN."),
]
Preset = Annotated[
    Literal["sb3"] | None,
    Field(description="'sb3' starts from Stable-Baselines3's own defaults, with no additions."),
]

SB3_DEFAULTS: Mapping[str, Any] = {
    "learning_rate": 1e-4,
    "learning_rate_decay": 0.0,
    "buffer_size": 1_000_000,
    "learning_starts": 100,
    "batch_size": 32,
    "gamma": 0.99,
    "tau": 1.0,
    "train_freq": 4,
    "gradient_steps": 1,
    "n_steps": 1,
    "target_update_interval": 10_000,
    "exploration_fraction": 0.1,
    "exploration_initial_eps": 1.0,
    "exploration_final_eps": 0.05,
    "max_grad_norm": 10.0,
    "net_arch": (64, 64),
}


SHORT_EPISODE, SHORT_RUN, EXPLORING = 20, 25_000, 30_000  # steps


def likely_steps(task: Task) -> int:
    """The budget in steps, guessed low if it is in episodes: most end long before their limit."""
    return min(task.steps, task.episodes * SHORT_EPISODE) if task.episodes else task.steps


def fitted_rate(task: Task, highest: float) -> float:
    """A long run can afford smaller steps, and needs them to stay stable."""
    return float(f"{highest * min(SHORT_RUN / likely_steps(task), 1) ** 0.5:.2g}")


def is_finite(space: spaces.Space[Any]) -> bool:
    """A Box that is bounded by 0 and 1 counts, as tuples and switches come in that form."""
    if isinstance(space, spaces.Dict):
        return all(map(is_finite, space.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(is_finite, space))
    if isinstance(space, spaces.Box):
        return bool(np.all(space.low == 0) and np.all(space.high == 1))
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def schedule_defaults(task: Task) -> dict[str, Any]:
    steps = likely_steps(task)
    return {
        "learning_starts": min(steps // 20, 1000),
        "target_update_interval": min(max(steps // 40, 10), 400),
        "exploration_fraction": round(min(max(EXPLORING / steps, 0.1), 0.6), 2),
    }


def image_defaults(task: Task) -> dict[str, Any]:
    """Of one-step DQN with a CNN. A short run cannot tell the small gaps that γ = 0.99 leaves."""
    horizon = min(max(likely_steps(task) / 2500, 10), 100)
    return schedule_defaults(task) | {
        "learning_rate": 5e-4,
        "buffer_size": 100_000,
        "batch_size": 32,
        "gamma": round(1 - 1 / horizon, 3),
        "train_freq": 4,
        "n_steps": 1,
        "exploration_final_eps": 0.05,
    }


def q_learning_defaults(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """SB3's own with `preset: sb3`, or else the defaults that depend on the budget."""
    images = sees_images(task)
    layers = {"net_arch": ()} if images else {}  # the CNN ends in a hidden layer of its own
    if given.get("preset") == "sb3":
        return {**SB3_DEFAULTS, **layers}
    return {
        "learning_rate": fitted_rate(task, 7e-3),
        **schedule_defaults(task),
        **({"learning_rate": 5e-4, "batch_size": 32} if images else {}),
        **layers,
    }
