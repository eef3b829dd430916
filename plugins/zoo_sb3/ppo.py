import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from zoo import Task
from zoo.parts import search_spaces
from zoo.parts.nn import parameters as p
from zoo.parts.parameters import Count, Gamma, Positive
from zoo_sb3 import parameters as s
from zoo_sb3.fitted_agent import FittedSB3Agent, guaranteed_steps, uses_cnn
from zoo_sb3.keywords import Settings

Epochs = Annotated[Count, Field(description="The number of training passes over each rollout.")]
ClipRange = Annotated[
    s.NumberOrSchedule,
    Field(description="The ratio of new to old action probability is clipped to 1 ± this."),
]
ClipRangeVf = Annotated[
    s.NumberOrSchedule | None,
    Field(
        description="The change of a value estimate is clipped to ± this; null means no clipping."
    ),
]
TargetKl = Annotated[
    Positive | None,
    Field(
        description="An update stops early once the KL divergence exceeds 1.5 times this; "
        "null means no limit."
    ),
]


class SB3PPO(FittedSB3Agent):
    """Stable-Baselines3's PPO, with defaults that fit the budget.

    SB3's own defaults would make two updates in 5,000 steps; `preset: sb3` brings them back.
    """

    algorithm = "PPO"
    search_space = search_spaces.DEEP_ON_POLICY

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: s.Preset = None,
        learning_rate: s.LearningRate = 3e-4,
        n_steps: s.Rollout = 2048,
        batch_size: p.BatchSize = 64,
        n_epochs: Epochs = 10,
        gamma: Gamma = 0.99,
        gae_lambda: s.GaeLambda = 0.95,
        clip_range: ClipRange = 0.2,
        clip_range_vf: ClipRangeVf = None,
        normalize_advantage: s.NormalizeAdvantage = True,
        ent_coef: s.EntCoef = 0.0,
        vf_coef: s.VfCoef = 0.5,
        max_grad_norm: p.MaxGradNorm = 0.5,
        target_kl: TargetKl = None,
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
            batch_size=batch_size,
            n_epochs=n_epochs,
            gamma=gamma,
            gae_lambda=gae_lambda,
            clip_range=clip_range,
            clip_range_vf=clip_range_vf,
            normalize_advantage=normalize_advantage,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            target_kl=target_kl,
            use_sde=use_sde,
            sde_sample_freq=sde_sample_freq,
            rollout_buffer_class=rollout_buffer_class,
            rollout_buffer_kwargs=rollout_buffer_kwargs,
            net_arch=net_arch,
            **shared,
        )

    @classmethod
    def fitted(cls, task: Task, settings: Settings) -> dict[str, Any]:
        """Choose `n_steps` for about 40 rollouts, each a whole number of minibatches."""
        steps, batch_size, n_envs = p.likely_steps(task), settings["batch_size"], settings["n_envs"]
        least = batch_size // math.gcd(batch_size, n_envs)  # steps that make whole minibatches
        n_steps = max(min(steps // 40, 2048) // n_envs // least, 1) * least
        fitted: dict[str, Any] = {"n_steps": min(n_steps, max(guaranteed_steps(task, settings), 2))}
        if steps <= 100_000 and not uses_cnn(task, settings):
            fitted["learning_rate"] = 1e-3
        return fitted
