"""The hyperparameters of the policy-gradient agents, each with its range and its help."""

from typing import Annotated

from pydantic import Field

from zoo.parts.linear import parameters as p

Alpha = Annotated[
    p.Alpha, Field(description="The policy's step size; with net_arch, Adam's learning rate.")
]
CriticAlpha = Annotated[p.Epsilon, Field(description="The step size of the state values.")]
BaselineAlpha = Annotated[
    CriticAlpha, Field(description="The baseline's step size; at 0 it learns nothing.")
]
NSteps = Annotated[p.NSteps, Field(description="Steps between updates; 1 is the one-step method.")]
Lambda = Annotated[p.TraceDecay, Field(description="λ of the λ-returns over those steps.")]
NetArch = Annotated[
    tuple[Annotated[int, Field(ge=1, le=16_384)], ...] | None,
    Field(description="Widths of the hidden layers, for an MLP in place of features."),
]
Normalise = Annotated[
    bool, Field(description="Divide advantages by their recent root mean square.")
]
ScaleDown = Annotated[
    bool,
    Field(description="Divide advantages by their recent root mean square, if that is over 1."),
]
Deterministic = Annotated[
    bool | None,
    Field(
        description="Deploy the likeliest action (true), or sample one (false). By default, "
        "whichever scores better."
    ),
]
