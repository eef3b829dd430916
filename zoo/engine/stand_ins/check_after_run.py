"""After a run, checks a plugin's model or twin in the states that the learned policy visits."""

from typing import Any

import numpy as np

from zoo.engine.prediction import PolicyFollower
from zoo.engine.run_envs import RunEnvs
from zoo.environments.bounds.real_envs import Observer, actor
from zoo.environments.checks.step_events import Chooser, Event
from zoo.environments.masks import by_index
from zoo.interface.agent import Agent, Form, using_mode
from zoo.seeding.global_generators import isolated_globals
from zoo.seeding.streams import Stream, derive


class Disagreement(Exception):
    """A stand-in differs from the real environment, so the run must be repeated without it."""


def verify_stand_ins(envs: RunEnvs, agent: Agent, mode: bool) -> None:
    """Raise Disagreement if an untrusted stand-in that the run used is wrong about its policy."""
    seed = derive(envs.seed, Stream.STAND_IN_CHECK)
    for stand_ins in dict.fromkeys([envs.stand_ins, envs.eval_stand_ins]):
        used_twin = any(each is stand_ins for each, _ in envs.twins)
        if stand_ins and not stand_ins.trusted and (stand_ins.model or used_twin):
            with isolated_globals(seed), using_mode(agent, mode):
                fault = stand_ins.fault_along(deployed_policy(envs, agent, seed), seed, used_twin)
            if fault:
                raise Disagreement(fault)


def deployed_policy(envs: RunEnvs, agent: Agent, seed: int) -> Chooser:
    """The agent's deployed policy, as a function that chooses the actions of a rollout."""
    observation_space, action_space, _ = envs.interface
    to_agent = Observer(observation_space, envs.observations).to_agent
    to_env = actor(action_space, envs.actions)
    rng = np.random.default_rng(seed + 1)

    def choose(event: Event) -> Any:
        if event.terminated or event.truncated:
            return None
        if event.action is None:
            agent.reset_memory()
        if event.mask is not None:
            indexed = envs.actions.form is Form.INDEX
            agent.allow(by_index(action_space, event.mask) if indexed else event.mask)
        observation = to_agent(event.observation)
        is_given = isinstance(
            agent, PolicyFollower
        )  # the policy whose values a predictor estimates
        return to_env(agent.act(observation) if is_given else agent.decide(observation, rng))

    return choose
