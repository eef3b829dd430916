"""Trains the agent under check on probes, in the real engine, and asks what it has learned."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo.compiler import lower
from zoo.conformance.probes import LOOKS, Probe, Process, Setting
from zoo.engine.run import run
from zoo.engine.stand_ins.selection import StandInCache
from zoo.environments.spaces import Adapter
from zoo.environments.task import EnvSpaces, task_for
from zoo.importing.installed import DISTRIBUTION
from zoo.interface.agent import Agent, Planner, Predictor, Task, has_exact_probabilities
from zoo.interface.errors import BudgetTooSmall, Unsuitable
from zoo.interface.hooks import hookimpl
from zoo.interface.model import Model
from zoo.records.result import Result
from zoo.records.spec import Budget, EnvSpec, Prediction, RunSpec
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Plugin, Registry
from zoo.seeding.global_generators import isolated_globals

PROBE, CANDIDATE = "zoo-check/Probe-v0", "zoo-check-candidate"
DISCOUNT = 0.9  # of a predictor's values
DRAWS = 150  # from a policy that does not state its probabilities
LONGEST_WARM_UP = 20_000  # steps to which a run is stretched, for an agent that is slow to start


@dataclass(frozen=True)
class Pupil:
    """An agent, and the probe that it was made for."""

    agent: Agent
    task: Task
    process: Process
    setting: Setting
    sight: Adapter

    def chances(self, look: int) -> NDArray[np.float64]:
        """Each action's probability in the deployed policy."""
        if isinstance(self.agent, Planner):
            plan = np.zeros((self.process.limit, LOOKS), np.int32)
            self.agent.plan(lower(self.process.model(self.setting)), plan)
            return np.eye(1, self.process.n_actions, plan[0, look]).ravel()
        if self.states_probabilities:
            return np.array(self.agent.probabilities(self.see(look)), np.float64)
        return self.frequencies(look)

    @property
    def states_probabilities(self) -> bool:
        return self.setting.actions == "finite" and has_exact_probabilities(type(self.agent))

    def frequencies(self, look: int) -> NDArray[np.float64]:
        n = self.process.n_actions
        taken = [self.setting.meaning(action, n) for action in self.draws(look, DRAWS)]
        return np.bincount(taken, minlength=n) / DRAWS

    def draws(self, look: int, count: int) -> list[Any]:
        rng, drawn = np.random.default_rng(look), []
        with isolated_globals(look):
            for _ in range(count):
                self.agent.reset_memory()
                action = self.agent.decide(self.see(look), rng)
                drawn.append(action if self.setting.actions == "finite" else np.ravel(action) + 0)
        return drawn

    def leaning(self, look: int) -> float:
        """The chance of the watched action or, from a predictor, the value of taking it."""
        if isinstance(self.agent, Predictor):
            return float(self.agent.value(self.see(look)))
        return float(self.chances(look)[self.process.watched])

    def answers(self) -> list[Any]:
        """All that the agent has to say about each look."""
        if isinstance(self.agent, Predictor):
            return [self.leaning(look) for look in range(LOOKS)]
        if isinstance(self.agent, Planner) or self.states_probabilities:
            return [self.chances(look) for look in range(LOOKS)]
        return [self.draws(look, 8) for look in range(LOOKS)]

    def see(self, look: int) -> Any:
        return self.sight.convert(self.setting.show(look))


@dataclass(frozen=True)
class Trained(Pupil):
    result: Result
    arrays: Mapping[str, NDArray[Any]]  # copied before anything was asked of the agent

    def is_like(self, other: "Trained") -> bool:
        """Whether both took the same steps and learned the same, as far as can be seen."""
        return (
            self.result.online == other.result.online
            and self.arrays.keys() == other.arrays.keys()
            and all(np.array_equal(self.arrays[name], other.arrays[name]) for name in self.arrays)
            and np.array_equal(self.answers(), other.answers())
        )


class Bench:
    """It is also the plugin that gives the engine the agent and the probes' models."""

    def __init__(self, cls: type[Agent], given: Mapping[str, Any]) -> None:
        self.cls, self.given = cls, given
        self.made: tuple[Agent, Task]
        self.registry = Registry()
        self.registry.add(Plugin(__name__, DISTRIBUTION), lambda: self)

    @hookimpl
    def zoo_agents(self) -> dict[str, type[Agent]]:
        def construct(_: type, task: Task, rng: np.random.Generator, **params: Any) -> Agent:
            self.made = self.cls(task, rng, **params), task
            return self.made[0]

        # The engine does not hand back its agent, so it gets a stand-in that makes and keeps one.
        return {CANDIDATE: type(self.cls.__name__, (self.cls,), {"__new__": construct})}

    @hookimpl
    def zoo_model(self, env: gymnasium.Env[Any, Any]) -> Model | None:
        if isinstance(env, Probe) and env.modelled and env.setting.actions == "finite":
            return env.process.model(env.setting)
        return None

    def spec(
        self, process: Process, setting: Setting, steps: int, points: int = 1, modelled: bool = True
    ) -> RunSpec:
        options = {"process": process, "setting": setting, "modelled": modelled}
        env = EnvSpec(PROBE, options, process.limit)
        predicted = Prediction(policy=[process.watched] * LOOKS, gamma=DISCOUNT)
        spec = RunSpec(
            CANDIDATE,
            self.given,
            env,
            env,
            Budget(steps),
            prediction=predicted if issubclass(self.cls, Predictor) else None,
            evaluations=points,
            eval_episodes=2,
            final_episodes=2,
        )
        return self.long_enough(spec)

    def long_enough(self, spec: RunSpec) -> RunSpec:
        """The run, with a larger budget if the agent would refuse it for that alone."""
        try:
            self.meet(spec)
        except BudgetTooSmall:
            if spec.budget.amount < LONGEST_WARM_UP:
                return self.long_enough(replace(spec, budget=Budget(2 * spec.budget.amount)))
            raise
        return spec

    def meet(self, spec: RunSpec) -> tuple[Adapter, Adapter]:
        """The adapters of observations and actions. Raises Unsuitable if the agent refuses."""
        probe = Probe(**spec.env.kwargs)
        model = self.zoo_model(probe)
        if issubclass(self.cls, Planner | Predictor) and model is None:
            raise Unsuitable("it needs a finite model")
        task, observations, actions = task_for(
            self.cls, EnvSpaces.of(probe), spec, model.n_states if model else None
        )
        resolve(self.cls, task, self.given)
        return observations, actions

    def train(
        self, process: Process, setting: Setting, steps: int, points: int = 1, modelled: bool = True
    ) -> Trained:
        spec = self.spec(process, setting, steps, points, modelled)
        with registered(), contextlib.closing(StandInCache(self.registry)) as stand_in_cache:
            result, arrays = run(stand_in_cache, spec, 0, "python")
        copies = {name: np.array(array) for name, array in arrays.items()}
        return Trained(*self.made, process, setting, self.meet(spec)[0], result, copies)

    def untrained(self, like: Pupil) -> Pupil:
        """Another agent for the same task, with another seed."""
        params = resolve(self.cls, like.task, self.given)
        agent = lower(self.cls(like.task, np.random.default_rng(1), **params))
        return Pupil(agent, like.task, like.process, like.setting, like.sight)


@contextlib.contextmanager
def registered() -> Iterator[None]:
    gymnasium.register(PROBE, f"{Probe.__module__}:{Probe.__name__}")
    try:
        yield
    finally:
        del gymnasium.registry[PROBE]
