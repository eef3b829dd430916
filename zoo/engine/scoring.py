"""Scores an agent's deployed policy: exactly where that is possible, else by sampling."""

import contextlib
import math
from typing import Any

import numpy as np

from zoo.agent import Agent, Form, states_probabilities
from zoo.compiler import call, is_lowered, lower
from zoo.engine import exact
from zoo.engine.loop import Deployed, play
from zoo.engine.prediction import Following
from zoo.engine.real import BudgetSpent
from zoo.engine.seeding import Stream, derive, own_globals
from zoo.engine.stage import Stage

FINAL = 0  # the point whose streams score `final`, however many points the curve has


class Diverged(Exception):
    pass


class Converted:
    """A model's observations in an agent's form, made as they are asked for."""

    def __init__(self, stage: Stage) -> None:
        assert stage.model is not None
        self.observations, self.convert = stage.model.observations, stage.observations.convert

    def __getitem__(self, state: int) -> Any:
        return self.convert(self.observations[state])


class Scorer:
    def __init__(self, stage: Stage, agent: Agent) -> None:
        self.stage, self.agent = stage, agent
        by_index = stage.actions.form is Form.INDEX
        stated = by_index and states_probabilities(type(agent))
        self.exact = stage.model is not None and (stated or isinstance(agent, Following))
        self.policy: exact.Stationary | None = None  # as last scored, if that was exact

    def score(self, point: int) -> tuple[float, float]:
        """The expected score of an episode, and the share of episodes that are cut short."""
        for name, array in self.agent.arrays().items():
            if np.asarray(array).dtype.kind == "f" and np.isnan(array).any():
                raise Diverged(f"'{name}' holds a NaN. Try a smaller step size.")
        with contextlib.ExitStack() as stack:
            if not (self.exact and is_lowered(self.agent)):  # or else no Python code can draw
                seed = derive(self.stage.seed, Stream.GLOBAL_EVALUATION, point)
                stack.enter_context(own_globals(seed))
            score, cut = self.compute() if self.exact else self.sample(point)
        if not math.isfinite(score):
            raise Diverged(f"the score is {score}")
        return score, cut

    def compute(self) -> tuple[float, float]:
        if isinstance(self.agent, Following):
            return self.agent.error(), 0.0
        stage, model, arena = self.stage, self.stage.model, self.stage.eval_arena
        assert model is not None
        table = arena.observation_table(stage.observations) if is_lowered(self.agent) else None
        observations = Converted(stage) if table is None else table.copy()
        masked = stage.spec.env.masked
        policy = np.zeros((model.n_states, model.n_actions))
        call(exact.tabulate, self.agent, model, observations, arena.live_states, masked, policy)
        live = policy[arena.live_states]
        totals = live.sum(axis=1, keepdims=True)
        if not (live.min() >= 0 and np.abs(totals - 1).max() < 1e-4):
            raise Diverged("the policy's probabilities are not a distribution")
        if policy[~model.allowed].any():
            raise ValueError("the deployed policy takes an action that the mask forbids")
        policy[arena.live_states] = live / totals  # float32 probabilities only nearly add up
        self.policy = exact.Stationary(policy)
        return exact.expected_return(model, self.policy, arena.spec.max_episode_steps)

    def sample(self, point: int) -> tuple[float, float]:
        stage, spec = self.stage, self.stage.spec
        episodes = spec.final_episodes if point == FINAL else spec.eval_episodes
        world = stage.scoring_world(self.agent, episodes, point)
        rng = np.random.default_rng(derive(stage.seed, Stream.POLICY, point))
        with contextlib.suppress(BudgetSpent):  # a wrapper stepped on after the last episode
            call(play, lower(Deployed(self.agent, rng)), world)
        if world.ledger.abandoned:
            raise ValueError("a wrapper reset the environment in the middle of a scored episode")
        return world.ledger.total / episodes, world.ledger.cut / episodes
