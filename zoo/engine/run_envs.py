"""Chooses a run's training environment: a compiled twin where that is safe, or the real one."""

import contextlib
import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from zoo.compiler import DirectCalls, is_lowered, lower
from zoo.engine.loop import AgentEnv
from zoo.engine.offline import Dataset
from zoo.engine.prediction import PolicyFollower
from zoo.engine.real_envs import RealEnv, TrainingEnv, UnwrappedEnv
from zoo.engine.stand_ins.selection import StandInCache, StandIns
from zoo.engine.twins import GuardedEnv, TableTwin, TwinEnv
from zoo.environments import dataset_files
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.bounds.twins import BoxObservations
from zoo.environments.budget_counting import EpisodeCounter
from zoo.environments.dataset_conversion import in_forms
from zoo.environments.instance import Instance
from zoo.environments.making import Env, beneath_limit
from zoo.environments.space_conversion import Space, adapt_observations
from zoo.environments.task import EnvSpaces, task_for
from zoo.interface.agent import Agent, Form, Predictor, SelfTrainingAgent
from zoo.interface.errors import BadInput, Unsuitable
from zoo.records.spec import RunSpec
from zoo.seeding.streams import Stream, derive

Tap = Callable[[Any], Env]  # adds a wrapper, such as a recorder, to each training environment

read_recording = functools.lru_cache(1)(lambda path, digest: dataset_files.read(Path(path)))

active_counters: dict[str, EpisodeCounter] = {}  # of training and of scoring, in this process


def steps_taken() -> tuple[int, ...]:
    """A value that changes with every step, by which the worker tells a run that hangs."""
    return tuple(counter.steps for counter in list(active_counters.values()))


def own_copy(space: Space) -> Space:
    """A Discrete space needs no deep copy, because seeding replaces its generator."""
    return copy.copy(space) if type(space) is Discrete else copy.deepcopy(space)


class RunEnvs(contextlib.ExitStack):
    """Makes a run's environments and the agent's `task`, and closes the environments on exit."""

    def __init__(
        self,
        cache: StandInCache,
        cls: type[Agent],
        spec: RunSpec,
        seed: int,
        allow_twins: bool,
        tap: Tap | None = None,
    ) -> None:
        super().__init__()
        self.spec, self.seed, self.tap = spec, seed, tap
        self.unwrapped = not (spec.wrappers or spec.score)
        self.stand_ins = self.eval_stand_ins = None
        if self.unwrapped and spec.handling.has_stand_ins:
            self.stand_ins = cache.of(spec.env)
            self.eval_stand_ins = cache.of(spec.eval_env) if spec.held_out else self.stand_ins
        self.model = self.eval_stand_ins.model if self.eval_stand_ins else None
        self.allow_twins = allow_twins and not spec.handling.one_instance
        self.twins: list[tuple[StandIns, TwinEnv]] = []  # those that the run has used
        self.counter = active_counters["training"] = EpisodeCounter(spec.budget)
        self.instances: list[Instance] = []  # the real environments that train
        self.between_episodes: Callable[[], None] | None = None

        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            # An environment without a model or a twin may have other spaces for each seed.
            known = self.stand_ins and (self.stand_ins.model or self.stand_ins.has_twin)
            sample = self.stand_ins.env if self.stand_ins and known else self.instance(0).env
            self.interface = EnvSpaces.of(sample)
            n_states = self.model.n_states if self.model else None
            task, self.observations, self.actions = task_for(cls, self.interface, spec, n_states)
            on_failure.pop_all()
        observations, actions = own_copy(task.observation_space), own_copy(task.action_space)
        for part, space in enumerate(
            (observations, actions)
        ):  # for an agent that samples from them
            space.seed(derive(seed, Stream.SPACES, part))
        self.task = replace(task, observation_space=observations, action_space=actions)

    @functools.cached_property
    def observer(self) -> Observer:
        return Observer(self.interface.observation_space, self.observations)

    def out_of_bounds(self) -> str | None:
        checks = (env.observations for _, env in self.twins)
        found = [each.passed_bound() for each in checks if isinstance(each, BoxObservations)]
        found += [self.observer.out_of_bounds] if "observer" in vars(self) else []
        return next(filter(None, found), None)

    def set_aside(self) -> str | None:
        """Why a model or a twin is not used, where one could have been."""
        sources = (
            (self.spec.handling, self.eval_stand_ins, self.stand_ins) if self.unwrapped else ()
        )
        return next((each.set_aside for each in sources if each and each.set_aside), None)

    def require_stand_ins(self) -> StandIns:
        """The scoring environment's stand-ins. Raises Unsuitable if there is no model."""
        if self.eval_stand_ins is None:
            raise Unsuitable(f"it needs the environment's model, but {self.set_aside()}")
        self.eval_stand_ins.require_model()
        return self.eval_stand_ins

    def instance(self, number: int) -> Instance:
        """A real training environment. Only an agent with parallel ones asks for more than 0."""
        if number == len(self.instances):
            if number and self.spec.handling.shares_simulator:
                raise Unsuitable(
                    "the environment's instances share a simulator, so only one can run"
                )
            self.instances.append(Instance(self.spec, self.spec.env, self.seed, self.counter))
            self.callback(self.instances[-1].close)
        return self.instances[number]

    def training_env(self, agent: Agent) -> AgentEnv:
        seed = derive(self.seed, Stream.TRAINING)
        if twin := self.twin_env(self.stand_ins, agent, self.counter, seed):
            return twin
        direct = not (self.tap or self.between_episodes)
        if direct and (env := self.unwrapped_env(self.instance(0), self.counter, seed)):
            env.after_reset = self.instance(0).env_state.note_start
            return env
        return self.real_training_env(0)

    def real_training_env(self, number: int) -> RealEnv:
        instance, seed = self.instance(number), derive(self.seed, Stream.TRAINING, number)
        env = TrainingEnv(
            *(self.tap(instance.env) if self.tap else instance.env, self.counter),
            *(self.observer, self.actions, seed, self.spec.env.masked),
            counted=instance.counted,
            limit=self.spec.env.max_episode_steps,
            between_episodes=None if number else self.between_episodes,
        )
        env.after_reset = instance.env_state.note_start
        return env

    def unwrapped_env(
        self, instance: Instance, counter: EpisodeCounter, seed: int
    ) -> RealEnv | None:
        env, spec = beneath_limit(instance.counted.env), self.spec.env
        if not self.unwrapped or spec.masked or env is None or env.render_mode == "human":
            return None
        return UnwrappedEnv(env, spec.max_episode_steps, counter, self.observer, self.actions, seed)

    def twin_env(
        self, stand_ins: StandIns | None, agent: Agent, counter: EpisodeCounter, seed: int
    ) -> AgentEnv | None:
        if not (stand_ins and self.allow_twins):
            return None
        forms = self.observations.form, self.actions.form
        found = stand_ins.idle_twins.pop(forms, None)
        found = found or stand_ins.twin(self.observations, self.actions)
        # A self-training agent trains on the real environment, so only an exact twin may score it.
        if found is None or (isinstance(agent, SelfTrainingAgent) and not found[0].bit_exact):
            return None
        if isinstance(found[0], TableTwin) and counter is self.counter:
            self.callback(stand_ins.idle_twins.setdefault, forms, found)
        env = lower(TwinEnv(*found, self.spec.env.max_episode_steps, counter, seed))
        self.twins.append((stand_ins, env))
        return env if is_lowered(agent) else GuardedEnv(env)

    def called_directly(self, agent: Agent, env: AgentEnv) -> Any:
        """The agent for the loop to call. Raw observations rule out direct calls: types vary."""
        called_from_python = is_lowered(agent) and not is_lowered(env)
        return (
            DirectCalls(agent)
            if called_from_python and self.observations.form is not Form.RAW
            else agent
        )

    def dataset(self) -> Dataset:
        assert self.spec.dataset is not None
        columns, digest = read_recording(self.spec.dataset.path, self.spec.dataset.digest)
        if digest != self.spec.dataset.digest:
            raise BadInput(f"{self.spec.dataset.path} changed after the command started")
        forms = self.observations, self.actions.form
        return lower(Dataset(in_forms(columns, self.interface, *forms)))

    def follower(self, predictor: Predictor) -> PolicyFollower:
        """The agent that acts for a predictor. From here on, observations are indices."""
        assert self.spec.prediction is not None
        own, stand_ins = self.observations, self.require_stand_ins()
        index = adapt_observations(self.interface.observation_space, [Form.INDEX])
        self.observations, truth = index, stand_ins.true_values(self.spec.prediction, index)
        shown: Any = np.arange(len(truth.policy))
        if own.form is not Form.INDEX:
            raw = stand_ins.require_model().observations
            seen = {index.convert(each): own.convert(each) for each in raw}
            filler = own.convert(raw[0])  # for indices that no state shows
            shown = [seen.get(i, filler) for i in shown]
            shown = shown if own.form is Form.RAW else np.array(shown)
        rng = np.random.default_rng(derive(self.seed, Stream.POLICY))
        return lower(PolicyFollower(predictor, truth, shown, rng))
