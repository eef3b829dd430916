from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import Space
from pydantic import Field

from zoo import Form, Task, Unsuitable
from zoo.parts import search_spaces
from zoo.parts.nn import parameters as p
from zoo.parts.parameters import Gamma, NSteps, without
from zoo_sb3 import parameters as s
from zoo_sb3.checks import uses_hindsight
from zoo_sb3.dqn_defaults import fitted_defaults
from zoo_sb3.fitted_agent import FittedSB3Agent, guaranteed_steps, uses_cnn
from zoo_sb3.keywords import Settings

OptimizeMemoryUsage = Annotated[
    bool,
    Field(description="Save memory by storing each observation only once in the replay buffer."),
]


class SB3DQN(FittedSB3Agent):
    """Stable-Baselines3's DQN, with defaults that fit the budget.

    Its own defaults suit millions of steps; `preset: sb3` brings them back.
    """

    algorithm = "DQN"
    action_forms = (Form.INDEX,)
    search_space = search_spaces.DEEP_Q
    sb3_defaults = p.SB3_DEFAULTS

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        preset: s.Preset = None,
        learning_rate: s.LearningRate = 7e-3,
        learning_rate_decay: p.LearningRateDecay = 1.0,
        buffer_size: p.BufferSize = 100_000,
        learning_starts: p.LearningStarts = 1000,
        batch_size: p.BatchSize = 64,
        gamma: Gamma = 0.99,
        tau: p.Tau = 1.0,
        train_freq: s.TrainFreq = 4,
        gradient_steps: p.GradientSteps = 1,
        n_steps: NSteps = 1,
        target_update_interval: p.TargetUpdateInterval = 400,
        exploration_fraction: p.ExplorationFraction = 0.6,
        exploration_initial_eps: p.ExplorationInitialEps = 1.0,
        exploration_final_eps: p.ExplorationFinalEps = 0.05,
        max_grad_norm: p.MaxGradNorm = 10.0,
        replay_buffer_class: s.BufferClass = None,
        replay_buffer_kwargs: s.BufferKwargs = None,
        optimize_memory_usage: OptimizeMemoryUsage = False,
        net_arch: s.NetArch = (64, 64),
        **shared: Any,
    ) -> None:
        super().__init__(
            task,
            rng,
            learning_rate=learning_rate,
            learning_rate_decay=learning_rate_decay,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            gamma=gamma,
            tau=tau,
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            n_steps=n_steps,
            target_update_interval=target_update_interval,
            exploration_fraction=exploration_fraction,
            exploration_initial_eps=exploration_initial_eps,
            exploration_final_eps=exploration_final_eps,
            max_grad_norm=max_grad_norm,
            replay_buffer_class=replay_buffer_class,
            replay_buffer_kwargs=replay_buffer_kwargs,
            optimize_memory_usage=optimize_memory_usage,
            net_arch=net_arch,
            **shared,
        )

    def learned_module(self) -> Any:
        return self.model.q_net

    @classmethod
    def supports_actions(cls, space: Space[Any], given: Settings) -> bool:
        return False  # the host converts any finite action space to Discrete

    @classmethod
    def fitted(cls, task: Task, settings: Settings) -> dict[str, Any]:
        fitted = fitted_defaults(task, uses_cnn(task, settings))
        values, n_envs = cls.defaults(settings) | fitted, settings["n_envs"]
        starts, guaranteed = values["learning_starts"], guaranteed_steps(task, settings)
        if uses_hindsight(settings):  # hindsight replay samples only finished episodes
            starts = max(starts, task.max_episode_steps * n_envs)
        fitted["learning_starts"] = min(starts, guaranteed * n_envs // 2)
        fitted["train_freq"] = min(values["train_freq"], max(guaranteed // 4, 1))
        # SB3's `train_freq` counts a step of all the environments as one step.
        if values["gradient_steps"] > 0:
            fitted["gradient_steps"] = values["gradient_steps"] * n_envs
        if isinstance(settings["learning_rate"], str):
            fitted["learning_rate_decay"] = 0.0
        return fitted

    @classmethod
    def configure(cls, task: Task, given: Settings) -> dict[str, Any]:
        if isinstance(given.get("learning_rate"), str) and given.get("learning_rate_decay"):
            raise Unsuitable("a 'lin_' learning rate falls by itself. Remove 'learning_rate_decay'")
        return super().configure(task, given)

    @classmethod
    def search_space_for(cls, given: Settings) -> Mapping[str, Any]:
        """The search space, without the parameters that a preset or a schedule has fixed."""
        chosen = cls.given_for_sb3(given)
        space = search_spaces.keeping_preset(cls.search_space, {"preset": cls.preset_of(chosen)})
        has_schedule = isinstance(chosen.get("learning_rate"), str)
        return without(space, {"learning_rate_decay"}) if has_schedule else space
