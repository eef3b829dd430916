"""Measures an environment itself: what can be scored there without looking or learning."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from zoo.agent import Agent, Form
from zoo.config.result import Result, Survey
from zoo.config.spec import RunSpec
from zoo.engine import exact, policy_maps
from zoo.engine.arena import Arenas
from zoo.engine.loop import Deployed, play
from zoo.engine.seeding import Stream, derive, seed_run
from zoo.engine.stage import Stage
from zoo.model import Model

MOST_COMPUTED, MOST_SAMPLED = 256, 18  # constant actions; more are tried at even spacing
# What one sampled score may cost, past its first episode. Trials of constant actions share it.
STEPS, SECONDS = 10_000, 10.0


class Blind(Agent):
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
        return self.space.sample() if self.mask is None else rng.choice(np.flatnonzero(self.mask))


def survey(arenas: Arenas, spec: RunSpec, seed: int) -> Result:
    if spec.prediction:
        return Result()  # an error of estimation has neither a random level nor a map
    seed_run(spec, seed, Stream.CONSTRUCTION)
    with Stage(arenas, Blind, spec, seed, allow_twins=False) as stage:
        seed_run(spec, seed, Stream.GLOBAL)
        if stage.model is None:
            return Result(survey=sampled(stage))
        found = computed(stage.model, spec.eval_env.max_episode_steps)
        return Result(survey=found, exact=True, optimum=stage.eval_arena.optimum)


def spread(count: int, most: int) -> list[int]:
    return [round(action) for action in np.linspace(0, count - 1, min(count, most))]


def computed(model: Model, horizon: int) -> Survey:
    uniform = model.allowed / model.allowed.sum(axis=1, keepdims=True)

    def value(policy: NDArray[np.float64]) -> float:
        return exact.expected_return(model, exact.Stationary(policy), horizon)[0]

    constants = [
        value(np.where(model.allowed[:, [action]], np.arange(model.n_actions) == action, uniform))
        for action in spread(model.n_actions, MOST_COMPUTED)
    ]
    return Survey(
        random=value(uniform),
        constants=[min(constants), max(constants)],
        grid=policy_maps.grid_of(model),
    )


def constant_actions(space: spaces.Space[Any]) -> Sequence[Any]:
    if isinstance(space, spaces.Discrete):
        return spread(int(space.n), MOST_SAMPLED)
    if isinstance(space, spaces.Box):
        at_rest = np.clip(np.zeros_like(space.low), space.low, space.high)
        return [each for each in (at_rest, space.low, space.high) if np.isfinite(each).all()]
    return []


def sampled(stage: Stage) -> Survey:
    space = stage.task.action_space

    def score(action: Any, point: int, share: float = 1.0) -> float:
        agent, deadline = Blind(space, action), time.monotonic() + share * SECONDS
        policy = Deployed(agent, np.random.default_rng(derive(stage.seed, Stream.POLICY, point)))
        world = stage.scoring_world(agent, 0, point)
        ledger = world.ledger
        while ledger.episodes < stage.spec.final_episodes:
            ledger.budget += 1
            play(policy, world)
            if ledger.steps >= share * STEPS or time.monotonic() > deadline:
                break
        if not np.isfinite(ledger.total):
            raise ValueError(f"the episodes' scores add up to {ledger.total}")
        return ledger.total / ledger.episodes

    actions = constant_actions(space)
    tried = sorted(actions, key=lambda action: score(action, 1, 1 / len(actions)))
    # The winner of a trial was partly lucky, so it plays again. A `score` may want the lowest.
    winners = tried[:1] + tried[-1:] if stage.spec.score else tried[-1:]
    return Survey(
        random=score(None, 0), constants=[score(action, 0) for action in winners], grid=None
    )
