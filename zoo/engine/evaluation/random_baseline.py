"""The scores of blind play: of the random policy, and of the policies that repeat one action.

They are the zero of a matchup's normalised scores. A run of its own, the survey, measures them.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.engine.evaluation import exact, policy_maps
from zoo.engine.evaluation.scoring_envs import ScoringEnvs
from zoo.engine.loop import AgentEnv
from zoo.engine.run_envs import RunEnvs
from zoo.engine.stand_ins.selection import StandInCache
from zoo.interface.agent import Agent, Form
from zoo.interface.model import Model
from zoo.parts.masks import draw_allowed
from zoo.records.result import Result, Survey
from zoo.records.spec import RunSpec
from zoo.seeding.global_generators import seed_run
from zoo.seeding.streams import Stream, derive

MOST_COMPUTED, MOST_SAMPLED = 256, 18  # constant actions; more are tried at even spacing
# The most steps for one sampled score, after its first episode. The constant actions divide these
# steps, and `final_episodes`, among them.
STEPS = 10_000


class BlindAgent(Agent):
    """Takes one action wherever that is legal, and otherwise any legal one at random."""

    observation_forms = (Form.RAW,)
    action_forms = (Form.INDEX, Form.VECTOR, Form.RAW)

    def __init__(self, space: spaces.Space[Any], action: Any) -> None:
        self.space, self.action = space, action
        self.mask: NDArray[np.bool_] | None = None

    def allow(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask

    def decide(self, observation: Any, rng: np.random.Generator) -> Any:
        if self.action is not None and (self.mask is None or self.mask[self.action]):
            return self.action
        return (
            self.space.sample() if self.mask is None else draw_allowed(self.space, self.mask, rng)
        )


def survey(cache: StandInCache, spec: RunSpec, seed: int) -> Result:
    if spec.prediction:
        return Result()  # a prediction's error has no random baseline, and no map
    seed_run(spec, seed, Stream.CONSTRUCTION)
    # With no training, one instance is enough.
    handling = replace(spec.handling, one_instance=True)
    spec = replace(spec, env=spec.eval_env, held_out=False, handling=handling)
    with RunEnvs(cache, BlindAgent, spec, seed, allow_twins=False) as envs:
        seed_run(spec, seed, Stream.GLOBAL)
        if envs.model is None:
            return Result(survey=sampled(ScoringEnvs(envs, held_out=False)))
        found = computed(envs.model, spec.env.max_episode_steps)
        return Result(survey=found, exact=True, optimum=envs.require_stand_ins().optimum)


def evenly_spaced(count: int, most: int) -> list[int]:
    return [round(action) for action in np.linspace(0, count - 1, min(count, most))]


def computed(model: Model, horizon: int) -> Survey:
    uniform = model.allowed / model.allowed.sum(axis=1, keepdims=True)

    def value(policy: NDArray[np.float64]) -> float:
        return exact.expected_return(model, exact.Stationary(policy), horizon)[0]

    constants = [
        value(np.where(model.allowed[:, [action]], np.arange(model.n_actions) == action, uniform))
        for action in evenly_spaced(model.n_actions, MOST_COMPUTED)
    ]
    return Survey(
        random=value(uniform),
        constants=[min(constants), max(constants)],
        grid=policy_maps.grid_of(model),
    )


def constant_actions(space: spaces.Space[Any]) -> Sequence[Any]:
    if isinstance(space, spaces.Discrete):
        return evenly_spaced(int(space.n), MOST_SAMPLED)
    if isinstance(space, spaces.Box):
        at_rest = np.clip(np.zeros_like(space.low), space.low, space.high)
        return [each for each in (at_rest, space.low, space.high) if np.isfinite(each).all()]
    return []


def play_episode(
    agent: BlindAgent, env: AgentEnv, rng: np.random.Generator, may_stop: bool
) -> bool:
    """Return whether it ended. With `may_stop`, give up after `STEPS` steps without a reward."""
    observation, last_reward = env.reset(), env.counter.steps
    while not (may_stop and env.counter.steps > last_reward + STEPS):
        if env.masked:
            agent.allow(env.mask())
        observation, reward, terminated, truncated = env.step(agent.decide(observation, rng))
        if terminated or truncated:
            return True
        if reward:
            last_reward = env.counter.steps
    return False


def sampled(envs: ScoringEnvs) -> Survey:
    spec, seed, space = envs.run.spec, envs.run.seed, envs.run.task.action_space

    def score(action: Any, point: int, share: float = 1.0) -> float:
        agent, rng = (
            BlindAgent(space, action),
            np.random.default_rng(derive(seed, Stream.POLICY, point)),
        )
        with envs.opened(agent, sys.maxsize, derive(seed, Stream.EVALUATION, point)) as env:
            counter = env.counter
            while counter.episodes < share * spec.final_episodes and counter.steps < share * STEPS:
                if not play_episode(
                    agent, env, rng, may_stop=action is not None and not spec.score
                ):
                    unfinished = counter.score + envs.instance.counted.score
                    return (counter.total + unfinished) / (counter.episodes + 1)
        if not np.isfinite(counter.total):
            raise ValueError(f"the episodes' scores add up to {counter.total}")
        return counter.total / counter.episodes

    actions = constant_actions(space)
    tried = sorted(actions, key=lambda action: score(action, 1, 1 / len(actions)))
    # The best action was partly lucky, so it is scored again. With a `score`, lowest may be best.
    winners = tried[:1] + tried[-1:] if spec.score else tried[-1:]
    return Survey(
        random=score(None, 0), constants=[score(action, 0) for action in winners], grid=None
    )
