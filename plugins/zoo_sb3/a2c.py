from typing import Annotated

import numpy as np
from pydantic import Field

from zoo import Task
from zoo.parts import deep_parameters as p
from zoo.parts.parameters import Count, Gamma, Positive
from zoo_sb3 import on_policy as o

LearningRate = Annotated[Positive, Field(description="The optimiser's step size.")]
Rollout = Annotated[Count, Field(description="Steps between updates.")]
RmsPropEps = Annotated[Positive, Field(description="The constant in RMSprop's denominator.")]
UseRmsProp = Annotated[bool, Field(description="Descend with RMSprop, or else with Adam.")]


class SB3A2C(o.OnPolicy):
    """Stable-Baselines3's A2C.

    It updates every 5 steps, so its own defaults fit any budget and `preset: sb3` changes nothing.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: p.Preset = None,
        learning_rate: LearningRate = 7e-4,
        n_steps: Rollout = 5,
        gamma: Gamma = 0.99,
        gae_lambda: o.GaeLambda = 1.0,
        normalize_advantage: o.NormalizeAdvantage = False,
        ent_coef: o.EntCoef = 0.0,
        vf_coef: o.VfCoef = 0.5,
        max_grad_norm: p.MaxGradNorm = 0.5,
        rms_prop_eps: RmsPropEps = 1e-5,
        use_rms_prop: UseRmsProp = True,
        net_arch: p.NetArch = (64, 64),
    ) -> None:
        self.build(
            "A2C",
            task,
            rng,
            net_arch,
            learning_rate=learning_rate,
            n_steps=n_steps,
            gamma=gamma,
            gae_lambda=gae_lambda,
            normalize_advantage=normalize_advantage,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            rms_prop_eps=rms_prop_eps,
            use_rms_prop=use_rms_prop,
        )
