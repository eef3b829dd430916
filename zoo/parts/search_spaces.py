"""What `zoo tune` tries for the built-in agents. Agents of one kind share a space."""

from collections.abc import Mapping
from typing import Any

from zoo.parts.parameters import without

SearchSpace = Mapping[str, Any]


def between(low: float, high: float) -> SearchSpace:
    """A range that is searched evenly on a logarithmic scale."""
    return {"low": low, "high": high, "log": True}


DISCOUNTS = (0.9, 0.95, 0.98, 0.99, 0.995)

PREDICTION: SearchSpace = {"alpha": between(0.001, 1)}
VALUE_METHODS: SearchSpace = {
    "alpha": between(0.01, 1),
    "epsilon": between(0.01, 0.5),
    "gamma": (*DISCOUNTS, 1.0),
}
POLICY_GRADIENTS: SearchSpace = {
    "alpha": between(0.0003, 1),
    "baseline_alpha": between(0.001, 1),
    "critic_alpha": between(0.001, 1),
    "gamma": (*DISCOUNTS, 1.0),
}
DEEP_Q: SearchSpace = {
    "learning_rate": between(1e-4, 1e-2),
    "learning_rate_decay": (0.0, 1.0),
    "gamma": DISCOUNTS,
    "n_steps": (1, 2, 3, 5),
    "batch_size": (32, 64, 128),
    "train_freq": (1, 2, 4, 8),
    "target_update_interval": between(10, 2000),
    "exploration_fraction": between(0.05, 0.8),
    "exploration_final_eps": between(0.01, 0.2),
}
DEEP_ON_POLICY: SearchSpace = {
    "learning_rate": between(1e-4, 1e-2),
    "gamma": DISCOUNTS,
    "gae_lambda": (0.8, 0.9, 0.95, 1.0),
    "ent_coef": between(1e-5, 0.1),
}


def keeping_preset(space: SearchSpace, given: Mapping[str, Any]) -> SearchSpace:
    """A preset of DQN names an algorithm, so a search gets no choices that would add to it."""
    return without(space, {"learning_rate_decay", "n_steps"}) if given.get("preset") else space
