"""The parameters that `dqn` adds to Stable-Baselines3's, its defaults, and what it refuses."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from zoo import Task, Unsuitable
from zoo.parts.nn.memory_estimates import (
    observation_bytes,
    patched_size,
    require_buffer,
    require_network,
)
from zoo.parts.nn.parameters import (
    SB3_DEFAULTS,
    fitted_rate,
    is_finite,
    likely_steps,
    q_learning_defaults,
)
from zoo.parts.parameters import Count, Positive
from zoo.parts.replay.image_frames import sees_images
from zoo.parts.schedules import Share
from zoo_dqn.additions import NO_ADDITIONS
from zoo_dqn.devices import require_device
from zoo_dqn.networks import BUILT_IN, checked_name
from zoo_dqn.textbook import textbook_defaults

Preset = Annotated[
    Literal["textbook", "sb3"] | None,
    Field(
        description="Turns off every addition. 'textbook' is the DQN of Mnih et al. with "
        "settings fitted to the budget, and 'sb3' uses Stable-Baselines3's defaults."
    ),
]
MaxGradNorm = Annotated[
    Positive | None, Field(description="The gradient's norm is clipped to this, unless it is null.")
]
Double = Annotated[
    bool,
    Field(
        description="Double DQN: the online network picks the next action, and the target "
        "network values it."
    ),
]
Dueling = Annotated[
    bool,
    Field(description="Dueling network: separate outputs for the state value and the advantages."),
]
Per = Annotated[
    bool,
    Field(
        description="Prioritised experience replay: steps with larger TD errors are replayed more."
    ),
]
PerAlpha = Annotated[
    Share,
    Field(description="The exponent of priorities in prioritised replay; 0 samples uniformly."),
]
PerBeta = Annotated[
    Share,
    Field(
        description="The initial exponent of importance weights in prioritised replay. "
        "It rises to 1 during training."
    ),
]
PerEpsilon = Annotated[
    Positive,
    Field(description="The constant added to each absolute TD error in prioritised replay."),
]
CutReturns = Annotated[
    bool, Field(description="An n-step return stops before an action that was not greedy.")
]
ON_IF_FINITE = "On by default for the mlp network on finite observations."
RecutReturns = Annotated[
    bool,
    Field(
        description="With cut_returns, decide again at each replay whether an action is greedy. "
        + ON_IF_FINITE
    ),
]
BoundTargets = Annotated[
    bool,
    Field(
        description="Clip target values to the returns that the rewards seen so far can add up to. "
        + ON_IF_FINITE
    ),
]
ExplorationRepeats = Annotated[
    Count,
    Field(
        description="The most steps for which a random action is repeated. The default is 4 for "
        "the mlp network on finite observations, and otherwise 1."
    ),
]
UntriedFirst = Annotated[
    bool,
    Field(
        description="When exploring, prefer actions not yet tried in the current state. "
        "On by default for the mlp network on Discrete observations."
    ),
]
HuberDelta = Annotated[
    Positive,
    Field(description="The Huber loss is quadratic up to this absolute TD error, and then linear."),
]
UseLayerNorm = Annotated[
    bool,
    Field(
        description="Apply layer normalisation to the first hidden layer. "
        "On by default for the mlp network, except on images."
    ),
]
Standardise = Annotated[
    bool,
    Field(
        description="Scale inputs by their running mean and standard deviation. "
        "On by default for the mlp network, except on images."
    ),
]
NetworkName = Annotated[
    str,
    AfterValidator(checked_name),
    Field(
        description="The Q-network: mlp, cnn, recurrent, or your own 'module.Class'. "
        "The default is cnn on images, and otherwise mlp."
    ),
]
NetworkKwargs = Annotated[
    dict[str, Any] | None, Field(description="Keyword arguments for a network class of your own.")
]
SequenceLength = Annotated[
    int,
    Field(
        ge=1,
        le=4096,
        description="The number of recent observations that the recurrent network sees.",
    ),
]
Device = Annotated[
    str, Field(description="The device that the network runs on: cpu, cuda or cuda:N.")
]

# Defaults for the mlp on finite observations, which say little about which states are alike, and
# often come with rare rewards. None of these helps on CartPole or MountainCar.
FINITE: dict[str, Any] = {"recut_returns": True, "bound_targets": True, "exploration_repeats": 4}
HIGHEST_FINITE_RATE = 2e-3
# Defaults for the recurrent network. Batches are small, as each replayed step costs a sequence.
# Returns are one-step, as longer returns blur the small differences between action values that
# memory should reveal. With the mlp's schedules, some seeds fail on the aliased corridor.
RECURRENT: dict[str, Any] = {
    "batch_size": 32,
    "n_steps": 1,
    "learning_rate_decay": 0.0,
    "huber_delta": 1.0,
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.05,
}


def replay_capacity(task: Task, buffer_size: int) -> int:
    return min(buffer_size, task.steps, task.recorded or task.steps)


def fitted_defaults(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    network = given.get("network", "cnn" if sees_images(task) else "mlp")
    defaults = q_learning_defaults(task, given) | {"network": network}
    if sees_images(task) and network in ("mlp", "recurrent"):
        del defaults["net_arch"]  # these need hidden layers of their own
    vector_mlp = network == "mlp" and not sees_images(task)
    defaults |= dict.fromkeys(("layer_norm", "standardise"), vector_mlp)
    if given.get("preset") == "textbook":
        defaults |= {**NO_ADDITIONS, **textbook_defaults(task)}
    elif given.get("preset") == "sb3":
        defaults |= {**NO_ADDITIONS, "max_grad_norm": SB3_DEFAULTS["max_grad_norm"]}
    elif vector_mlp:
        defaults["learning_rate"] = fitted_rate(task, 4e-3)
        defaults["target_update_interval"] = min(max(likely_steps(task) // 2000, 25), 500)
        defaults["untried_first"] = not task.observation_space.shape
        if is_finite(task.observation_space):
            rate = min(defaults["learning_rate"], HIGHEST_FINITE_RATE)
            defaults |= FINITE | {"learning_rate": rate}
    else:
        if not sees_images(task):  # PyTorch takes as long for a small batch as for a larger one
            defaults |= {"learning_rate": fitted_rate(task, 2e-3), "batch_size": 64}
        defaults["train_freq"] = 4
        if network == "recurrent":
            defaults |= RECURRENT
    if task.recorded:
        # A longer return would follow the policy that recorded the dataset, however poor it is.
        defaults |= {"buffer_size": task.recorded, "n_steps": 1}
    return defaults


def check(task: Task, params: Mapping[str, Any]) -> None:
    """Refuse parameters that cannot work on this task, or on this machine."""
    network, recurrent = params["network"], params["network"] == "recurrent"
    if network == "cnn" and not sees_images(task):
        raise Unsuitable("'network: cnn' needs images: uint8, with both sides at least 36")
    if recurrent and not params["net_arch"]:
        raise Unsuitable("'net_arch' is empty, but its last width is the recurrent layer's")
    if network in BUILT_IN and params["network_kwargs"]:
        raise Unsuitable(f"'network_kwargs' is for a network of your own, not for '{network}'")
    if params["layer_norm"] and network != "mlp":
        raise Unsuitable(f"'layer_norm' is for 'network: mlp', not for '{network}'")
    if params["standardise"] and recurrent:
        raise Unsuitable("'standardise' does not work with 'network: recurrent'")
    if params["untried_first"] and task.observation_space.shape:
        raise Unsuitable("'untried_first' needs a Discrete observation")
    require_device(params["device"])
    require_buffer(replay_capacity(task, params["buffer_size"]), step_bytes(task), "buffer_size")
    if network in BUILT_IN:
        require_network(
            task,
            params["net_arch"],
            cnn=sees_images(task) and network != "mlp",
            rows=params["batch_size"] * (params["sequence_length"] if recurrent else 1),
            setting="batch_size' or 'sequence_length" if recurrent else "batch_size",
            more_units=patched_size(task.observation_space.shape or ()) if network == "cnn" else 0,
        )


def step_bytes(task: Task) -> int:
    """The bytes that one step takes in the replay buffer."""
    rest = 32 + task.masked * task.n_actions  # the action, reward, flags, priority and mask
    if not sees_images(task):
        return 2 * observation_bytes(task) + rest
    channels, height, width = task.observation_space.shape or ()
    # Four or twelve channels are assumed to be a stack of 4 frames, of which one is new.
    new_channels = channels // 4 if channels in (4, 12) else channels
    return new_channels * height * width + rest
