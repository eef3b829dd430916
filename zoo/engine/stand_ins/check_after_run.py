"""After a run: checks a plugin's model or twin where the learned policy goes."""

from typing import Any

import numpy as np

from zoo.engine.prediction import PolicyFollower
from zoo.engine.run_envs import RunEnvs
from zoo.environments.bounds.real_envs import Observer, actor
from zoo.environments.checks.rollouts import Chooser, Event
from zoo.environments.masks import by_index
from zoo.interface.agent import Agent, Form, using_mode
from zoo.seeding.global_generators import isolated_globals
from zoo.seeding.streams import Stream, derive


class Disagreement(Exception):
    """What stood in for the environment is wrong about it, so the run must be made again."""


def verify_stand_ins(envs: RunEnvs, agent: Agent, mode: bool) -> None:
    """Raises Disagreement."""
    seed = derive(envs.seed, Stream.AUDIT)
    for stand_ins in dict.fromkeys([envs.stand_ins, envs.eval_stand_ins]):
        used_twin = any(each is stand_ins for each, _ in envs.twins)
        if stand_ins and not stand_ins.trusted and (stand_ins.model or used_twin):
            with isolated_globals(seed), using_mode(agent, mode):
                fault = stand_ins.fault_along(chooser(envs, agent, seed), seed, used_twin)
            if fault:
                raise Disagreement(fault)


def chooser(envs: RunEnvs, agent: Agent, seed: int) -> Chooser:
    seen, taken, _ = envs.interface
    to_agent, to_env = Observer(seen, envs.observations).to_agent, actor(taken, envs.actions)
    rng = np.random.default_rng(seed + 1)

    def choose(event: Event) -> Any:
        if event.terminated or event.truncated:
            return None
        if event.action is None:
            agent.reset_memory()
        if event.mask is not None:
            indexed = envs.actions.form is Form.INDEX
            agent.allow(by_index(taken, event.mask) if indexed else event.mask)
        observation = to_agent(event.observation)
        is_given = isinstance(
            agent, PolicyFollower
        )  # the policy whose values a predictor estimates
        return to_env(agent.act(observation) if is_given else agent.decide(observation, rng))

    return choose
