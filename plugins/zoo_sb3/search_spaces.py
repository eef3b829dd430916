"""What `zoo tune` tries for the algorithms that `sb3` can name."""

from collections.abc import Mapping
from typing import Any

from zoo.parts.search_spaces import DISCOUNTS, SearchSpace, between
from zoo_sb3.lookup import ancestors, keywords_of

ON_POLICY: SearchSpace = {
    "learning_rate": between(1e-4, 1e-2),
    "gamma": DISCOUNTS,
    "gae_lambda": (0.8, 0.9, 0.95, 1.0),
    "n_steps": (128, 256, 512, 1024, 2048),
}
A2C: SearchSpace = {**ON_POLICY, "n_steps": (5, 8, 16, 32, 64), "ent_coef": between(1e-5, 0.1)}
PPO: SearchSpace = {
    **ON_POLICY,
    "ent_coef": between(1e-5, 0.1),
    "batch_size": (32, 64, 128),
    "n_epochs": (4, 10, 20),
    "clip_range": (0.1, 0.2, 0.3),
}
TRPO: SearchSpace = {**ON_POLICY, "target_kl": between(1e-3, 0.1), "n_critic_updates": (5, 10, 20)}
Q_LEARNING: SearchSpace = {
    "learning_rate": between(1e-4, 1e-2),
    "gamma": DISCOUNTS,
    "batch_size": (32, 64, 128),
    "train_freq": (1, 2, 4, 8),
    "target_update_interval": between(10, 2000),
    "exploration_fraction": between(0.05, 0.8),
    "exploration_final_eps": between(0.01, 0.2),
}
CROSSQ: SearchSpace = {
    "learning_rate": between(1e-4, 3e-3),
    "gamma": DISCOUNTS,
    "batch_size": (64, 128, 256, 512),
}
SAC: SearchSpace = {**CROSSQ, "tau": between(1e-3, 0.05)}
TQC: SearchSpace = {**SAC, "top_quantiles_to_drop_per_net": (0, 1, 2, 5)}
TD3: SearchSpace = {**SAC, "action_noise": between(0.02, 0.5)}
ARS: SearchSpace = {
    "learning_rate": between(2e-3, 0.1),
    "delta_std": between(0.01, 0.3),
    "n_delta": (4, 8, 16, 32),
}

BY_CLASS = {
    **dict.fromkeys(("PPO", "MaskablePPO", "RecurrentPPO"), PPO),
    **dict.fromkeys(("DQN", "QRDQN"), Q_LEARNING),
    **dict.fromkeys(("TD3", "DDPG"), TD3),
    **{"A2C": A2C, "TRPO": TRPO, "SAC": SAC, "TQC": TQC, "CrossQ": CROSSQ, "ARS": ARS},
}


def search_space_of(algorithm: type, given: Mapping[str, Any]) -> SearchSpace:
    """An algorithm's search space. A subclass gets the part of its parent's that it takes."""
    inherited = next((BY_CLASS[name] for name in ancestors(algorithm) if name in BY_CLASS), {})
    declared = keywords_of(algorithm)
    space = {name: domain for name, domain in inherited.items() if name in declared}
    if "action_noise" in space and given.get("noise_type"):
        space["noise_std"] = space.pop("action_noise")
    return space
