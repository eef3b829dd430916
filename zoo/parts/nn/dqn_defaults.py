"""Hyperparameters of one-step DQN, as a rule that gives them for any budget."""

from dataclasses import dataclass
from typing import Any

from zoo.interface.agent import Task
from zoo.parts.nn.parameters import SHORT_RUN, is_finite, likely_steps

LONG_RUN = 100_000  # steps


@dataclass(frozen=True)
class BudgetSettings:
    """The numbers that benchmarks/dqn_defaults.py chooses."""

    learning_rate: float  # of a short run; a longer one gets less
    gamma: float  # of a short run; a longer one gets more, up to 0.99
    batch_size: int
    width: int  # of both hidden layers
    updates: int  # a run updates every fourth step, or more often if it needs to for this many
    target_syncs: int  # in a run, but 10 to 1,000 steps apart
    exploration_fraction: float  # of a short run; a longer one gets less
    exploration_final_eps: float

    def for_budget(self, steps: int) -> dict[str, Any]:
        shrink = min(SHORT_RUN / steps, 1) ** 0.5
        return {
            "learning_rate": float(f"{self.learning_rate * shrink:.2g}"),
            "buffer_size": 100_000,
            "learning_starts": min(steps // 20, 1000),
            "batch_size": self.batch_size,
            "gamma": round(min(1 - (1 - self.gamma) * shrink, 0.99), 3),
            "train_freq": min(max(steps // self.updates, 1), 4),
            "n_steps": 1,
            "target_update_interval": min(max(steps // self.target_syncs, 10), 1000),
            "exploration_fraction": round(max(self.exploration_fraction * shrink, 0.1), 2),
            "exploration_final_eps": self.exploration_final_eps,
            "net_arch": (self.width, self.width),
        }


def for_task(
    task: Task, finite: BudgetSettings, continuous: BudgetSettings, long_continuous: BudgetSettings
) -> dict[str, Any]:
    """The values of the rule that is for the task's observations and budget."""
    steps = likely_steps(task)
    if is_finite(task.observation_space):
        return finite.for_budget(steps)
    return (continuous if steps < LONG_RUN else long_continuous).for_budget(steps)
