"""Parameters that several agents share, each declared once with its range and its help."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from zoo.agent import Task
from zoo.parts.schedules import Share

LARGEST = 10**12  # far above real use, and safe in 64-bit arithmetic


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Positive = Annotated[float, Field(gt=0)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]

Gamma = Annotated[Share, Field(description="Discount.")]
NSteps = Annotated[Count, Field(description="Rewards in a target before it bootstraps.")]

# Deep Q-learning, in Stable-Baselines3's names and meanings
LearningRate = Annotated[Positive, Field(description="Adam's step size.")]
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
    PositiveShare, Field(description="Share of the budget over which ε falls.")
]
ExplorationInitialEps = Annotated[Share, Field(description="ε at the start.")]
ExplorationFinalEps = Annotated[Share, Field(description="ε after its fall.")]
MaxGradNorm = Annotated[Positive, Field(description="The gradient's norm is clipped to this.")]
NetArch = Annotated[
    tuple[Annotated[int, Field(ge=1, le=16_384)], ...],
    Field(max_length=64, description="Widths of the hidden layers."),
]
Preset = Annotated[
    Literal["sb3"] | None,
    Field(description="'sb3' starts from Stable-Baselines3's own defaults, with no additions."),
]

SB3_DEFAULTS: Mapping[str, Any] = {
    "learning_rate": 1e-4,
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


def fitted_to_budget(task: Task) -> dict[str, Any]:
    """Deep Q-learning's waits, shortened where they would eat up a small budget."""
    return {
        "learning_starts": min(task.steps // 20, 1000),
        "target_update_interval": min(max(task.steps // 40, 10), 200),
    }
