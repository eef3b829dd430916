"""Refuses, before any training, settings that cannot work or that would learn nothing.

`settings` holds every setting, with the algorithm's defaults for those that were not given.
"""

import re
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from zoo import BudgetTooSmall, Task, Unsuitable
from zoo.parts.nn.memory_estimates import observation_bytes, require_buffer, require_network
from zoo_sb3.keywords import Settings, buffer_size, parsed, policy_kwargs_of
from zoo_sb3.lookup import find_algorithm
from zoo_sb3.schedules import is_linear
from zoo_sb3.spaces import channels_first, fits_cnn, has_own_extractor, parts_of


def require_possible(task: Task, settings: Settings) -> None:
    if isinstance(task.action_space, spaces.Box) and not task.action_space.is_bounded():
        raise Unsuitable("Stable-Baselines3 needs finite bounds on continuous actions")
    if settings["n_envs"] > 1 and task.shares_simulator:
        raise Unsuitable("only one instance of this environment can run at a time. Remove 'n_envs'")
    require_device(settings["device"])
    if uses_hindsight(settings):
        require_goals(task)
    require_memory(task, settings)


def require_one_discount(given: Settings) -> None:
    """Refuse a different `gamma` inside `normalize`, which RL Baselines3 Zoo would ignore."""
    normalize = parsed(given).get("normalize")
    own = normalize.get("gamma") if isinstance(normalize, dict) else None
    if own is not None and own != given.get("gamma", own):
        raise Unsuitable("'normalize' uses the algorithm's 'gamma'. Remove its own")


def require_device(device: str) -> None:
    """Refuse a GPU that does not exist, since SB3 would silently fall back to the CPU."""
    if device in ("cpu", "auto"):
        return
    if not (gpu := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise Unsuitable(f"'device' must be cpu, cuda, cuda:N or auto, not '{device}'")
    import torch

    if int(gpu[1] or 0) >= torch.cuda.device_count():
        raise Unsuitable(f"'device: {device}' needs a GPU that PyTorch does not find. Use 'cpu'")


def uses_hindsight(settings: Settings) -> bool:
    return "HerReplayBuffer" in str(settings.get("replay_buffer_class"))


def require_goals(task: Task) -> None:
    space = task.observation_space
    if not (isinstance(space, spaces.Dict) and {"achieved_goal", "desired_goal"} <= {*space}):
        raise Unsuitable(
            "hindsight replay needs MultiInputPolicy, and observations that are a Dict with "
            "'achieved_goal' and 'desired_goal'"
        )


def require_updates(task: Task, settings: Settings) -> None:
    """Refuse settings with which the algorithm would never update within the budget."""
    for name in ("learning_rate", "gradient_steps", "n_epochs", "max_grad_norm", "batch_size"):
        if settings.get(name) == 0:
            raise Unsuitable(f"with '{name}: 0' it would never update. Raise it")
    if "train_freq" in settings:
        first, cause = first_replay_update(task, settings), "'learning_starts' or 'train_freq'"
    elif "n_steps" in settings:
        first, cause = rollout_size(settings), "'n_steps'"
    else:
        return
    cause += " or 'n_envs'" if settings["n_envs"] > 1 else ""
    fix = f"Lower {cause}, or raise the budget"
    if first > task.steps:
        raise BudgetTooSmall(
            f"it would never update: its first update needs {first:,} steps, and the budget "
            f"allows {task.steps:,}. {fix}"
        )
    has_schedule = is_linear(settings.get("learning_rate"))
    if first == task.steps and (has_schedule or settings.get("learning_rate_decay") == 1):
        raise BudgetTooSmall(
            f"it would never update: its learning rate has fallen to 0 by its first update. {fix}"
        )


def rollout_size(settings: Settings) -> int:
    size: int = settings["n_steps"] * settings["n_envs"]
    if size < 1:
        raise Unsuitable("'n_steps' should be at least 1")
    if settings.get("normalize_advantage") and min(size, settings.get("batch_size") or size) < 2:
        raise Unsuitable("'normalize_advantage' needs batches of at least 2 steps")
    return size


def first_replay_update(task: Task, settings: Settings) -> int:
    """The fewest steps after which an off-policy algorithm can update."""
    frequency, starts = settings["train_freq"], int(settings.get("learning_starts", 0))
    count, unit = frequency if isinstance(frequency, tuple | list) else (frequency, "step")
    if count < 1:
        raise Unsuitable("'train_freq' should be at least 1")
    if unit != "episode":
        period: int = count * settings["n_envs"]
        return (starts // period + 1) * period
    if settings["n_envs"] > 1:
        raise Unsuitable("SB3 counts 'train_freq' in episodes only with one environment")
    if task.episodes and count > task.episodes:
        raise BudgetTooSmall(
            "it would never update: 'train_freq' is more than the budget. Lower it"
        )
    return max(starts + 1, int(count))


def require_memory(task: Task, settings: Settings) -> None:
    """Refuse a buffer or a network that would not fit in memory."""
    n_envs = settings["n_envs"]
    observation = observation_bytes(task) * (settings["frame_stack"] or 1)
    rows, setting = settings.get("batch_size") or 1, "batch_size"
    if "buffer_size" in settings:
        copies = 1 if settings.get("optimize_memory_usage") else 2
        steps = buffer_size(task, settings["buffer_size"], n_envs)
        require_buffer(steps, copies * observation + 20, "buffer_size")  # action, reward and flags
    elif "n_steps" in settings:
        rollout = settings["n_steps"] * n_envs
        require_buffer(rollout, observation + 32, "n_steps")
        if rollout <= (settings.get("batch_size") or rollout):
            rows, setting = rollout, "n_steps"

    widths, space = policy_kwargs_of(settings).get("net_arch", []), task.observation_space
    if has_own_extractor(settings) or not isinstance(widths, list):
        return
    if not all(isinstance(width, int) for width in widths):
        return
    if settings["policy"].startswith("Cnn") and fits_cnn(space):
        image = spaces.Box(0, 255, channels_first(space), np.uint8)
        task = replace(task, observation_space=image)
        require_network(task, widths, cnn=True, rows=rows, setting=setting)
    elif not any(map(fits_cnn, parts_of(space))):
        require_network(task, widths, cnn=False, rows=rows, setting=setting)


def require_buildable(task: Task, settings: Settings) -> None:
    """Build the algorithm once, since only it knows which spaces and keywords it can take."""
    from zoo_sb3.training import UNSUPPORTED_ACTIONS, build_model

    try:
        build_model(task, {**settings, "device": "cpu"}, seed=None)
    except Unsuitable:
        raise
    except Exception as error:
        reason = " ".join(str(error).split("\n")[0].split()).removesuffix(".")
        if UNSUPPORTED_ACTIONS in reason:
            is_continuous = isinstance(task.action_space, spaces.Box)
            reason = f"it needs {'finite' if is_continuous else 'continuous'} actions"
        elif "Kernel size" in reason:
            reason = "its CNN needs images of 36×36 or more. Give it a 'features_extractor_class'"
        name = find_algorithm(settings["algorithm"]).__name__
        raise Unsuitable(f"{name} cannot be built: {reason}") from error
