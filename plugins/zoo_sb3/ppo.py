from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from zoo import Task
from zoo.parts import deep_parameters as p
from zoo.parts.frames import sees_images
from zoo.parts.parameters import Count, Gamma, Positive
from zoo_sb3 import on_policy as o

LearningRate = Annotated[Positive, Field(description="Adam's step size; more on small budgets.")]
Rollout = Annotated[Count, Field(description="Steps between updates; fewer on small budgets.")]
Epochs = Annotated[Count, Field(description="Passes over each rollout.")]
ClipRange = Annotated[Positive, Field(description="How far a probability ratio counts from 1.")]
ClipRangeVf = Annotated[Positive | None, Field(description="The same for the critic's values.")]
TargetKl = Annotated[Positive | None, Field(description="An update stops at 1.5 times this KL.")]


class SB3PPO(o.OnPolicy):
    """Stable-Baselines3's PPO, with defaults that fit the budget.

    Its own would make two updates in 5,000 steps; `preset: sb3` brings them back.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: p.Preset = None,
        learning_rate: LearningRate = 3e-4,
        n_steps: Rollout = 2048,
        batch_size: p.BatchSize = 64,
        n_epochs: Epochs = 10,
        gamma: Gamma = 0.99,
        gae_lambda: o.GaeLambda = 0.95,
        clip_range: ClipRange = 0.2,
        clip_range_vf: ClipRangeVf = None,
        normalize_advantage: o.NormalizeAdvantage = True,
        ent_coef: o.EntCoef = 0.0,
        vf_coef: o.VfCoef = 0.5,
        max_grad_norm: p.MaxGradNorm = 0.5,
        target_kl: TargetKl = None,
        net_arch: p.NetArch = (64, 64),
    ) -> None:
        self.build(
            "PPO",
            task,
            rng,
            net_arch,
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
        )

    @classmethod
    def fitted(cls, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
        """About 40 rollouts, each of whole minibatches."""
        steps, batch_size = p.likely_steps(task), given.get("batch_size", 64)
        fitted = {"n_steps": max(min(steps // 40, 2048) // batch_size, 1) * batch_size}
        small = steps <= 100_000 and not sees_images(task)
        return {**fitted, "learning_rate": 1e-3} if small else fitted
