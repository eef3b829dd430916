"""The environments in which a run's policy plays the episodes that score it."""

import contextlib
import functools
from collections.abc import Iterator

from zoo.compiler import is_lowered, lower
from zoo.engine.evaluation.parallel_episodes import MAX_PARALLEL, ParallelEpisodes
from zoo.engine.loop import AgentEnv
from zoo.engine.real_envs import RealEnv
from zoo.engine.run_envs import RunEnvs, active_counters
from zoo.engine.twins import GuardedEnv
from zoo.environments.budget_counting import EpisodeCounter
from zoo.environments.instance import Instance, WholeEpisodes
from zoo.interface.agent import Agent, Form
from zoo.records.spec import Budget


class ScoringEnvs:
    """Makes them with the matchup's `eval_env_kwargs` if `held_out`, and else as in training."""

    def __init__(self, run: RunEnvs, held_out: bool) -> None:
        self.run, self.held_out, spec = run, held_out, run.spec
        self.env_spec = spec.eval_env if held_out else spec.env
        self.stand_ins = run.eval_stand_ins if held_out else run.stand_ins
        self.model = self.stand_ins and self.stand_ins.model
        self.shares_training_env = spec.handling.one_instance and not held_out

    def new_instance(self) -> Instance:
        instance = Instance(self.run.spec, self.env_spec, self.run.seed)
        self.run.callback(instance.close)
        return instance

    @functools.cached_property
    def instance(self) -> Instance:
        return self.run.instance(0) if self.shares_training_env else self.new_instance()

    @contextlib.contextmanager
    def opened(self, agent: Agent, episodes: int, seed: int) -> Iterator[AgentEnv]:
        counter = active_counters["scoring"] = EpisodeCounter(Budget(episodes, "episodes"))
        if twin := self.run.twin_env(self.stand_ins, agent, counter, seed):
            yield twin
            return
        if self.run.instances and not self.shares_training_env:
            self.instance.env_state.take_from(self.run.instances[0].env_state, self.held_out)
        with self.instance.borrowed() if self.shares_training_env else contextlib.nullcontext():
            yield self.real_env(self.instance, counter, seed)

    def real_env(self, instance: Instance, counter: EpisodeCounter, seed: int) -> AgentEnv:
        run = self.run
        if unwrapped := run.unwrapped_env(instance, counter, seed):
            return unwrapped
        trained = run.instances[0] if run.instances else instance
        env = WholeEpisodes(instance, counter, trained)
        return RealEnv(env, counter, run.observer, run.actions, seed, self.env_spec.masked)

    def parallel_episodes(self, agent: Agent) -> ParallelEpisodes | None:
        """Copies of the environment, if they can safely share a generator.

        A twin that has passed its check shows that the environment has no other source of random
        numbers, and no outside simulator. Both engines apply this rule, so they score alike.
        """
        run, spec = self.run, self.run.spec
        stackable = not (spec.env.masked or run.observations.form is Form.RAW)
        if not stackable or spec.handling.one_instance or not self.has_checked_twin():
            return None
        envs = []
        for _ in range(min(MAX_PARALLEL, max(spec.eval_episodes, spec.final_episodes))):
            counter = EpisodeCounter(Budget(0, "episodes"))
            twin = run.twin_env(self.stand_ins, agent, counter, 0)
            envs.append(
                twin.env  # `BatchedPolicy` gives actions their types
                if isinstance(twin, GuardedEnv)
                else self.real_env(self.new_instance(), counter, 0)
            )
        parallel_episodes = ParallelEpisodes(envs, run.observations.space)
        return lower(parallel_episodes) if is_lowered(envs[0]) else parallel_episodes

    def has_checked_twin(self) -> bool:
        """False if the twin raises an error, so that `--engine python` still works."""
        with contextlib.suppress(Exception):
            stand_ins = self.stand_ins
            return bool(stand_ins and not stand_ins.shows_window and stand_ins.twin_forms)
        return False
