"""Builds an SB3 model on its vectorised environment, as RL Baselines3 Zoo does, and trains it."""

import copy
import functools
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium
import torch
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack, VecNormalize

from zoo import BudgetTooSmall, Task
from zoo_sb3.keywords import Settings, constructor_keywords, normalize_keywords
from zoo_sb3.lookup import ancestors, find_algorithm, find_policy, is_maskable
from zoo_sb3.spaces import env_action, model_action_space

Env = gymnasium.Env[Any, Any]

UNSUPPORTED_ACTIONS = "as action spaces"  # in the message with which SB3 refuses them


class Placeholder(Env):
    """An environment with only spaces, to build a model on before the host supplies real ones."""

    def __init__(self, observations: gymnasium.Space[Any], actions: gymnasium.Space[Any]) -> None:
        self.observation_space, self.action_space = observations, actions


class TypedActions(gymnasium.ActionWrapper[Any, Any, Any]):
    """Converts SB3's actions to the type that the environment's action space declares."""

    def action(self, action: Any) -> Any:
        return env_action(self.action_space, action)


def build_model(task: Task, settings: Settings, seed: int | None) -> Any:
    algorithm = find_algorithm(settings["algorithm"])
    # In RL Baselines3 Zoo, ARS's `n_envs` only shares its candidates among processes.
    n_envs = 1 if "ARS" in ancestors(algorithm) else settings["n_envs"]
    observations = copy.deepcopy(task.observation_space)  # VecNormalize edits a Dict in place
    placeholder = functools.partial(
        Placeholder, observations, model_action_space(task.action_space)
    )
    env: VecEnv = DummyVecEnv([placeholder] * n_envs)
    if (normalize := normalize_keywords(settings)) is not None:
        env = VecNormalize(env, **normalize)
    if settings["frame_stack"]:
        env = VecFrameStack(env, settings["frame_stack"])
    policy = find_policy(algorithm, settings["policy"])
    keywords = constructor_keywords(algorithm, task, settings)
    return algorithm(policy, env, seed=seed, device=settings["device"], **keywords)


class ReachedPolicy(Exception):
    """Stops a constructor that has accepted the action space."""

    pass


def supports_actions(algorithm: type, space: gymnasium.Space[Any]) -> bool:
    """Whether an algorithm takes an action space, found by starting its constructor.

    A constructor refuses a space before it makes its policy. If a class needs more keywords to get
    that far, its parent is tried.
    """

    def stop(*_: Any, **__: Any) -> None:
        raise ReachedPolicy

    for cls in algorithm.__mro__:
        try:
            cls(stop, Placeholder(gymnasium.spaces.Box(0, 1), space), device="cpu")
        except ReachedPolicy:
            return True
        except Exception as error:
            if UNSUPPORTED_ACTIONS in str(error):
                return False
    return False


def train_model(model: Any, env: Env, task: Task, **options: Any) -> None:
    """Run the model's own loop on the host's environment. `options` go to its `learn`."""
    progress = functools.partial(env.get_wrapper_attr, "progress")

    def update_progress(*_: Any, **__: Any) -> None:
        """Schedules follow the host's budget, which may count episodes or skipped frames."""
        model._current_progress_remaining = 1.0 - progress()

    model._update_current_progress_remaining = update_progress
    envs = env.get_wrapper_attr("parallel")(model.n_envs) if model.n_envs > 1 else [env]
    # The VecEnv stays, since VecNormalize and hindsight replay hold on to it.
    model.env.unwrapped.envs = [Monitor(TypedActions(each)) for each in envs]
    if is_maskable(type(model)):
        options["use_masking"] = task.masked
    initial = [weights.detach().clone() for weights in model.policy.parameters()]
    try:
        model.learn(task.steps, log_interval=None, **options)
    finally:  # the host ends training by raising a BaseException
        if not isinstance(sys.exception(), Exception) and progress() >= 1:
            require_update(model, initial)


def require_update(model: Any, initial: Sequence[torch.Tensor]) -> None:
    """Raise BudgetTooSmall if training ended without an update.

    This cannot always be known beforehand: it depends on episode lengths and skipped frames.
    """
    if not model._n_updates and all(map(torch.equal, initial, model.policy.parameters())):
        raise BudgetTooSmall(
            f"the budget ended after {model.num_timesteps:,} of the agent's steps, before its "
            "first update. Raise the budget, or lower the setting that delays it, such as "
            "'n_steps', 'learning_starts' or 'train_freq'."
        )
