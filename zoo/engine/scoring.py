"""Scores an agent's deployed policy: exactly where that is possible, else by sampling."""

import contextlib
import functools
import math

import numpy as np

from zoo.agent import Agent, Form, states_probabilities
from zoo.compiler import call, is_lowered, lower
from zoo.engine import exact
from zoo.engine.batching import Batched, acts_in_batches
from zoo.engine.lockstep import Lanes
from zoo.engine.loop import Deployed, Policy, World, play
from zoo.engine.prediction import Following
from zoo.engine.real import BudgetSpent
from zoo.engine.seeding import Stream, derive, own_compiled_globals, own_globals
from zoo.engine.stage import Stage
from zoo.engine.tabulation import Diverged, Tabulation
from zoo.engine.twins import TwinWorld

__all__ = ["FINAL", "Diverged", "Scorer"]

FINAL = 0  # the point whose streams score `final`, however many points the curve has
# A search for NaNs waits until training has paid for it: for so many steps, and one for every 16
# numbers that it reads.
STEPS_A_SEARCH = 1000


class Scorer:
    def __init__(self, stage: Stage, agent: Agent) -> None:
        self.stage, self.agent = stage, agent
        by_index = stage.actions.form is Form.INDEX
        stated = by_index and states_probabilities(type(agent))
        self.exact = stage.model is not None and (stated or isinstance(agent, Following))
        self.policy: exact.Stationary | None = None  # as last scored, if that was exact
        self.computed = (0.0, 0.0)  # its score
        self.last: tuple[Deployed, World] | None = None  # what was last sampled in a single world
        self.next_search = STEPS_A_SEARCH

    def score(self, point: int) -> tuple[float, float]:
        """The expected score of an episode, and the share of episodes that are cut short."""
        if self.stage.real and self.stage.real.fault:
            raise self.stage.real.fault
        if point == FINAL or self.stage.ledger.steps >= self.next_search:
            self.search_for_nans()
        try:
            with self.isolation(point):
                score, cut = self.compute() if self.exact else self.sample(point)
            if not math.isfinite(score):
                raise Diverged(f"the score is {score}")
        except Exception:
            self.search_for_nans()  # which would be the cause
            raise
        return score, cut

    def search_for_nans(self) -> None:
        size = 0
        for name, learned in self.agent.arrays().items():
            array = np.asarray(learned)
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise Diverged(f"'{name}' holds a NaN. Try a smaller step size.")
            size += array.size
        self.next_search = self.stage.ledger.steps + STEPS_A_SEARCH + size // 16

    def isolation(self, point: int) -> contextlib.AbstractContextManager[None]:
        """Keeps draws from the global generators apart from those of training."""
        if self.exact and is_lowered(self.agent):
            return contextlib.nullcontext()
        seed = derive(self.stage.seed, Stream.GLOBAL_EVALUATION, point)
        all_compiled = self.last and is_lowered(self.last[1])
        return own_compiled_globals(seed) if all_compiled else own_globals(seed)

    @functools.cached_property
    def tabulation(self) -> Tabulation:
        return Tabulation(self.stage, self.agent)

    def compute(self) -> tuple[float, float]:
        if isinstance(self.agent, Following):
            return self.agent.error(), 0.0
        if self.tabulation.refresh():
            self.policy, limit = self.tabulation.policy, self.stage.spec.eval_env.max_episode_steps
            self.computed = self.stage.eval_arena.evaluator.expected_return(self.policy, limit)
        return self.computed

    def sample(self, point: int) -> tuple[float, float]:
        spec = self.stage.spec
        episodes = spec.final_episodes if point == FINAL else spec.eval_episodes
        policy, world = self.prepare(episodes, point)
        with contextlib.suppress(BudgetSpent):  # a wrapper stepped on after the last episode
            call(play, policy, world)
        if world.ledger.abandoned:
            raise ValueError("a wrapper reset the environment in the middle of a scored episode")
        return world.ledger.total / episodes, world.ledger.cut / episodes

    @functools.cached_property
    def lanes(self) -> Lanes | None:
        batched = acts_in_batches(self.agent, self.stage.actions.form)
        return self.stage.scoring_lanes(self.agent) if batched else None

    def prepare(self, episodes: int, point: int) -> tuple[Policy, World]:
        """Lanes and a twin's world serve again, since they take longer to make than to play in."""
        stage = self.stage
        rng = np.random.default_rng(derive(stage.seed, Stream.POLICY, point))
        seed = derive(stage.seed, Stream.EVALUATION, point)
        if self.lanes:
            self.lanes.open(episodes, seed)
            return Batched(self.agent, stage.actions.space, rng), self.lanes
        if self.last and isinstance(world := self.last[1], TwinWorld):
            self.last[0].rng = rng
            world.reseed(seed)
            world.ledger.open(episodes)
        else:
            policy = lower(Deployed(self.agent, rng))
            self.last = policy, stage.scoring_world(self.agent, episodes, point)
        return self.last
