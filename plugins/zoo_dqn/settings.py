"""The parameters that `dqn` adds to Stable-Baselines3's, its defaults, and what it refuses."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from zoo import Task, Unsuitable
from zoo.parts.nn.image_inputs import sees_images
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
from zoo.parts.schedules import Share
from zoo_dqn.additions import NO_ADDITIONS
from zoo_dqn.devices import require_device
from zoo_dqn.networks import BUILT_IN, checked_name
from zoo_dqn.textbook import textbook_defaults

Preset = Annotated[
    Literal["textbook", "sb3"] | None,
    Field(description="No additions: Mnih et al.'s DQN fitted to the budget, or SB3's defaults."),
]
MaxGradNorm = Annotated[
    Positive | None, Field(description="The gradient's norm is clipped to this, unless it is null.")
]
Double = Annotated[bool, Field(description="The online network picks the next action.")]
Dueling = Annotated[bool, Field(description="Separate outputs for state value and advantages.")]
Per = Annotated[bool, Field(description="Replay steps in proportion to their TD errors.")]
PerAlpha = Annotated[Share, Field(description="The exponent of priorities; 0 is uniform.")]
PerBeta = Annotated[Share, Field(description="The exponent of importance weights; it rises to 1.")]
PerEpsilon = Annotated[Positive, Field(description="The constant added to each |TD error|.")]
CutReturns = Annotated[
    bool, Field(description="An n-step return stops before an action that was not greedy.")
]
ON_FINITE = "for the mlp on finite observations."
RecutReturns = Annotated[
    bool, Field(description=f"cut_returns judges an action anew at each replay. On {ON_FINITE}")
]
BoundTargets = Annotated[
    bool, Field(description=f"Clip targets to the returns that seen rewards allow. On {ON_FINITE}")
]
ExplorationRepeats = Annotated[
    Count, Field(description=f"The most steps that a random action lasts; 4 {ON_FINITE}")
]
UntriedFirst = Annotated[
    bool, Field(description="Draw actions that a state has not tried. On for the mlp on Discrete.")
]
HuberDelta = Annotated[Positive, Field(description="The loss is squared up to this |TD error|.")]
LayerNorm = Annotated[bool, Field(description="Normalise the first hidden layer. On for the mlp.")]
Standardise = Annotated[
    bool, Field(description="Scale inputs by their mean and spread. On for the mlp.")
]
NetworkName = Annotated[
    str,
    AfterValidator(checked_name),
    Field(description="mlp, cnn (the default on images), recurrent, or your own 'module.Class'."),
]
NetworkKwargs = Annotated[
    dict[str, Any] | None, Field(description="Further arguments for your own network.")
]
SequenceLength = Annotated[
    int, Field(ge=1, le=4096, description="Observations that the recurrent network remembers.")
]
Device = Annotated[str, Field(description="Where the network runs: cpu, cuda or cuda:N.")]

# For the mlp on finite observations, where little tells it which states are alike, and rewards are
# often rare. On CartPole and MountainCar, none of these helps.
FINITE: dict[str, Any] = {"recut_returns": True, "bound_targets": True, "exploration_repeats": 4}
HIGHEST_FINITE_RATE = 2e-3
# Each replayed step costs a whole sequence, and a longer return blurs the small gaps between action
# values that memory is there to tell apart. With the mlp's schedules, some seeds fail the corridor.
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
        # A longer return would follow the file's policy, however poor that is.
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
    """What replay takes for a step."""
    rest = 32 + task.masked * task.n_actions  # the action, reward, flags, priority and mask
    if not sees_images(task):
        return 2 * observation_bytes(task) + rest
    channels, height, width = task.observation_space.shape or ()
    # Four or twelve channels are taken for the usual stack, which brings one new frame a step.
    new_channels = channels // 4 if channels in (4, 12) else channels
    return new_channels * height * width + rest
