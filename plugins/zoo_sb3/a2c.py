from typing import Annotated, Any

import numpy as np
from pydantic import Field

from zoo import Task
from zoo.parts import search_spaces
from zoo.parts.nn import parameters as p
from zoo.parts.parameters import Gamma, Positive
from zoo_sb3 import parameters as s
from zoo_sb3.fitted_agent import FittedSB3Agent, guaranteed_steps
from zoo_sb3.keywords import Settings

RmsPropEps = Annotated[
    Positive, Field(description="The small constant added to RMSprop's denominator.")
]
UseRmsProp = Annotated[bool, Field(description="Use the RMSprop optimiser. If false, use Adam.")]


class SB3A2C(FittedSB3Agent):
    """Stable-Baselines3's A2C.

    It updates every 5 steps, so its own defaults fit all but the very smallest budgets.
    """

    algorithm = "A2C"
    search_space = search_spaces.DEEP_ON_POLICY

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: s.Preset = None,
        learning_rate: s.LearningRate = 7e-4,
        n_steps: s.Rollout = 5,
        gamma: Gamma = 0.99,
        gae_lambda: s.GaeLambda = 1.0,
        normalize_advantage: s.NormalizeAdvantage = False,
        ent_coef: s.EntCoef = 0.0,
        vf_coef: s.VfCoef = 0.5,
        max_grad_norm: p.MaxGradNorm = 0.5,
        rms_prop_eps: RmsPropEps = 1e-5,
        use_rms_prop: UseRmsProp = True,
        use_sde: s.UseSde = False,
        sde_sample_freq: s.SdeSampleFreq = -1,
        rollout_buffer_class: s.BufferClass = None,
        rollout_buffer_kwargs: s.BufferKwargs = None,
        net_arch: s.NetArch = (64, 64),
        **shared: Any,
    ) -> None:
        super().__init__(
            task,
            rng,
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
            use_sde=use_sde,
            sde_sample_freq=sde_sample_freq,
            rollout_buffer_class=rollout_buffer_class,
            rollout_buffer_kwargs=rollout_buffer_kwargs,
            net_arch=net_arch,
            **shared,
        )

    @classmethod
    def fitted(cls, task: Task, settings: Settings) -> dict[str, Any]:
        return {"n_steps": max(min(settings["n_steps"], guaranteed_steps(task, settings)), 1)}
