"""Scores an agent's policy, and chooses between its deterministic and its stochastic form."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zoo.compiler import call, is_lowered, lower
from zoo.engine.evaluation import exact
from zoo.engine.evaluation.batched_policy import BatchedPolicy, acts_in_batches
from zoo.engine.evaluation.parallel_episodes import ParallelEpisodes
from zoo.engine.evaluation.policy_table import Diverged, PolicyTable
from zoo.engine.evaluation.scoring_envs import ScoringEnvs
from zoo.engine.loop import AgentEnv, Deployed, ScoredPolicy, play
from zoo.engine.prediction import PolicyFollower
from zoo.engine.run_envs import RunEnvs, active_counters
from zoo.engine.twins import TwinEnv
from zoo.environments.budget_counting import BudgetSpent
from zoo.interface.agent import Agent, Form, has_exact_probabilities, using_mode
from zoo.seeding.global_generators import isolated_globals, isolated_numba_globals
from zoo.seeding.streams import Stream, derive

__all__ = ["FINAL", "Diverged", "Scorer"]

FINAL = 0  # the number of the last point, whose seeds must not depend on the number of points
# To keep searches for NaNs cheap, they are this many steps apart, plus one for every 16 weights.
NAN_SEARCH_INTERVAL = 1000


class Episodes(NamedTuple):
    """How many episodes a sampled score plays, and with which seeds."""

    number: int
    env_seed: int
    policy_seed: int


class Evaluation:
    """Finds a policy's mean score and its share of truncated episodes, exactly or by sampling."""

    def __init__(self, envs: ScoringEnvs, agent: Agent) -> None:
        self.envs, self.agent = envs, agent
        stated = envs.run.actions.form is Form.INDEX and has_exact_probabilities(type(agent))
        self.exact = envs.model is not None and (stated or isinstance(agent, PolicyFollower))
        self.policy: exact.Stationary | None = None  # as last scored, if that was exact
        self.computed = (0.0, 0.0)  # its score
        self.twin: tuple[Deployed, TwinEnv] | None = None  # to use again

    def score(self, episodes: Episodes) -> tuple[float, float]:
        return self.compute() if self.exact else self.sample(episodes)

    @functools.cached_property
    def table(self) -> PolicyTable:
        assert self.envs.stand_ins is not None
        return PolicyTable(self.envs.stand_ins, self.envs.run.observations, self.agent)

    def compute(self) -> tuple[float, float]:
        if isinstance(self.agent, PolicyFollower):
            return self.agent.error(), 0.0
        if self.table.refresh():
            assert self.envs.stand_ins is not None
            self.policy, limit = self.table.policy, self.envs.env_spec.max_episode_steps
            self.computed = self.envs.stand_ins.evaluator.expected_return(self.policy, limit)
        return self.computed

    def sample(self, episodes: Episodes) -> tuple[float, float]:
        # A wrapper may step on after the last episode.
        with self.prepared(episodes) as (policy, env), contextlib.suppress(BudgetSpent):
            active_counters["scoring"] = env.counter
            call(play, policy, env)
        if env.counter.abandoned:
            raise ValueError("a wrapper reset the environment in the middle of a scored episode")
        return env.counter.total / episodes.number, env.counter.cut / episodes.number

    @functools.cached_property
    def parallel_episodes(self) -> ParallelEpisodes | None:
        batched = acts_in_batches(self.agent, self.envs.run.actions.form)
        return self.envs.parallel_episodes(self.agent) if batched else None

    @contextlib.contextmanager
    def prepared(self, episodes: Episodes) -> Iterator[tuple[ScoredPolicy, AgentEnv]]:
        """The policy and its environment. Twins are reused, as they are slow to make."""
        rng = np.random.default_rng(episodes.policy_seed)
        if self.parallel_episodes:
            self.parallel_episodes.open(episodes.number, episodes.env_seed)
            yield (
                BatchedPolicy(self.agent, self.envs.run.actions.space, rng),
                self.parallel_episodes,
            )
        elif self.twin:
            policy, twin = self.twin
            policy.rng = rng
            twin.reseed(episodes.env_seed)
            twin.counter.open(episodes.number)
            yield self.twin
        else:
            policy = lower(Deployed(self.agent, rng))
            with self.envs.opened(self.agent, episodes.number, episodes.env_seed) as env:
                self.twin = (policy, env) if isinstance(env, TwinEnv) else None
                yield policy, env


class Scorer:
    """Scores a run's policy. A stochastic one acts as `deterministic` says, or as scores better."""

    def __init__(self, envs: RunEnvs, agent: Agent, deterministic: bool | None) -> None:
        self.envs, self.agent, self.fixed = envs, agent, deterministic
        self.reported = Evaluation(ScoringEnvs(envs, envs.spec.held_out), agent)
        self.choosing = self.reported
        if envs.spec.held_out:  # the held-out environment must not affect the choice
            self.choosing = Evaluation(ScoringEnvs(envs, held_out=False), agent)
        self.deterministic: bool | None = None  # as last scored
        self.next_search = NAN_SEARCH_INTERVAL

    def score(self, point: int) -> tuple[float, float]:
        """The mean score of an episode, and the fraction of episodes that are truncated."""
        spec, seed = self.envs.spec, self.envs.seed
        if point == FINAL or self.envs.counter.steps >= self.next_search:
            self.search_for_nans()
        number = spec.final_episodes if point == FINAL else spec.eval_episodes
        streams = (derive(seed, each, point) for each in (Stream.EVALUATION, Stream.POLICY))
        try:
            if self.agent.has_mode:
                self.deterministic = (
                    self.prefers_deterministic(point) if self.fixed is None else self.fixed
                )
            isolation = self.isolation(self.reported, Stream.GLOBAL_EVALUATION, point)
            with isolation, using_mode(self.agent, self.deterministic):
                score, cut = self.reported.score(Episodes(number, *streams))
            if not math.isfinite(score):
                raise Diverged(f"the score is {score}")
        except Exception:
            self.search_for_nans()  # a NaN would be the better explanation
            raise
        return score, cut

    def prefers_deterministic(self, point: int) -> bool:
        """Whether the deterministic policy does at least as well, on unreported episodes."""
        spec, seed = self.envs.spec, self.envs.seed
        number = math.ceil(spec.final_episodes / 2) if point == FINAL else spec.eval_episodes
        streams = (derive(seed, each, point) for each in (Stream.CHOICE, Stream.CHOICE_POLICY))
        episodes, scores = Episodes(number, *streams), []
        for mode in (False, True):
            isolation = self.isolation(self.choosing, Stream.GLOBAL_CHOICE, point)
            with isolation, using_mode(self.agent, mode):
                scores.append(self.choosing.score(episodes)[0])
        stochastic, deterministic = scores
        lower_is_better = spec.score and spec.score.goal == "min"
        return deterministic <= stochastic if lower_is_better else deterministic >= stochastic

    def isolation(
        self, evaluation: Evaluation, stream: Stream, point: int
    ) -> contextlib.AbstractContextManager[None]:
        """A block whose draws from the global generators do not affect training."""
        if evaluation.exact and is_lowered(self.agent):
            return contextlib.nullcontext()
        seed = derive(self.envs.seed, stream, point)
        return isolated_numba_globals(seed) if evaluation.twin else isolated_globals(seed)

    def search_for_nans(self) -> None:
        size = 0
        for name, learned in self.agent.arrays().items():
            array = np.asarray(learned)
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise Diverged(f"'{name}' holds a NaN. Try a smaller step size.")
            size += array.size
        self.next_search = self.envs.counter.steps + NAN_SEARCH_INTERVAL + size // 16
