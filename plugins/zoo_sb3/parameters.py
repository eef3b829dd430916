"""The declared parameters of the SB3 agents, each with its range and its help."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag

from zoo.parts.nn import parameters as deep_parameters
from zoo.parts.parameters import Count, Positive
from zoo.parts.schedules import Share
from zoo_sb3.schedules import checked_schedule

# A discriminator picks one member of a union, so that a faulty value gets one message.
NumberOrSchedule = Annotated[
    Annotated[Positive, Tag("constant")]
    | Annotated[str, AfterValidator(checked_schedule), Tag("linear")],
    Discriminator(lambda value: "linear" if str(value).startswith("lin") else "constant"),
]
TrainFreq = Annotated[
    Annotated[Count, Tag("steps")]
    | Annotated[tuple[Count, Literal["step", "episode"]], Tag("pair")],
    Discriminator(lambda value: "pair" if isinstance(value, list | tuple) else "steps"),
    Field(
        description="Environment steps between rounds of updates, or a pair such as [1, episode]."
    ),
]
Keywords = dict[str, Any] | str | None

# Parameters of every SB3 agent.
PolicyName = Annotated[
    str | None,
    Field(
        description="The policy class: a name such as MlpPolicy, or a 'module.Class'. "
        "By default it is chosen to suit the observations."
    ),
]
PolicyKwargs = Annotated[
    Keywords,
    Field(
        description="Keyword arguments of the policy: a mapping, or 'dict(...)' text as in "
        "RL Baselines3 Zoo."
    ),
]
Deterministic = Annotated[
    bool | None,
    Field(
        description="Score the policy's most likely action (true) or sampled actions (false). "
        "By default, whichever scores better is used."
    ),
]
NEnvs = Annotated[
    int,
    Field(
        ge=1, le=4096, description="The number of parallel environments, which share the budget."
    ),
]
Normalize = Annotated[
    bool | dict[str, Any] | str,
    Field(
        description="Normalise observations and rewards with VecNormalize: true, or its "
        "keyword arguments."
    ),
]
FrameStack = Annotated[
    int | None,
    Field(
        ge=1, le=1024, description="The number of recent observations that VecFrameStack stacks."
    ),
]
Device = Annotated[
    str, Field(description="The device that PyTorch runs on: cpu, cuda, cuda:N or auto.")
]

# Parameters of the agents whose defaults fit the budget.
Preset = Annotated[
    Literal["sb3"] | None,
    Field(
        description="'sb3' uses Stable-Baselines3's own defaults instead of fitted ones. "
        "Setting 'policy' implies it."
    ),
]
LearningRate = Annotated[
    NumberOrSchedule,
    Field(
        description="The optimiser's learning rate: a number, or a schedule such as lin_0.001, "
        "which falls linearly from 0.001 to 0."
    ),
]
NetArch = Annotated[
    deep_parameters.NetArch | None,
    Field(
        description="Widths of the hidden layers, after any CNN; null leaves them to the policy."
    ),
]
BufferClass = Annotated[
    str | None, Field(description="The class of the buffer, as a 'module.Class'.")
]
BufferKwargs = Annotated[Keywords, Field(description="Keyword arguments of the buffer's class.")]

# Parameters of PPO and A2C.
Rollout = Annotated[
    Count, Field(description="The length of a rollout: steps in each environment between updates.")
]
GaeLambda = Annotated[Share, Field(description="λ of generalised advantage estimation (GAE).")]
EntCoef = Annotated[float, Field(ge=0, description="The weight of the entropy bonus in the loss.")]
VfCoef = Annotated[float, Field(ge=0, description="The weight of the value function's loss.")]
NormalizeAdvantage = Annotated[
    bool, Field(description="Scale each batch's advantages to mean 0 and standard deviation 1.")
]
UseSde = Annotated[bool, Field(description="Explore with state-dependent noise (gSDE).")]
SdeSampleFreq = Annotated[
    int, Field(ge=-1, description="Steps between draws of gSDE's noise; -1 means once a rollout.")
]
