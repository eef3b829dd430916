"""Lists what a choice of `dqn`'s parameters adds to the algorithm of Mnih et al. (2015)."""

from collections.abc import Mapping
from typing import Any

# The value with which each parameter adds nothing.
NO_ADDITIONS: Mapping[str, Any] = {
    "double": False,
    "dueling": False,
    "per": False,
    "n_steps": 1,
    "cut_returns": False,
    "learning_rate_decay": 0.0,
    "huber_delta": 1.0,
    "max_grad_norm": None,
    "layer_norm": False,
    "standardise": False,
    "tau": 1.0,
    "recut_returns": False,
    "bound_targets": False,
    "exploration_repeats": 1,
    "untried_first": False,
}


def additions(params: Mapping[str, Any]) -> list[str]:
    """The additions that are in effect, named after their parameters."""
    on = {name: params[name] for name, off in NO_ADDITIONS.items() if params.get(name, off) != off}
    if "n_steps" not in on:
        on.pop("cut_returns", None)
    if "cut_returns" not in on:
        on.pop("recut_returns", None)
    found = [name if value is True else f"{name}={value:g}" for name, value in on.items()]
    return found + ["network=recurrent"] * (params.get("network") == "recurrent")
