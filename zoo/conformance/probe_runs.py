"""Trains the agent under check on a probe, in the real engine, and reads what it has learned."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from zoo.compiler import lower
from zoo.conformance.probe_envs import N_OBSERVATIONS, Probe, ProbeSpaces, TinyMDP
from zoo.engine.run import run
from zoo.engine.stand_ins.selection import StandInCache
from zoo.environments.space_conversion import Adapter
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
DRAWS = 150  # actions sampled from a policy that does not state its probabilities
LONGEST_WARM_UP = 20_000  # a budget is doubled up to this, for an agent that is slow to start


@dataclass(frozen=True)
class ProbedAgent:
    """An agent together with the probe that it was made for."""

    agent: Agent
    task: Task
    mdp: TinyMDP
    probe_spaces: ProbeSpaces
    adapter: Adapter

    def action_probabilities(self, observation: int) -> NDArray[np.float64]:
        """Each action's probability in the deployed policy."""
        if isinstance(self.agent, Planner):
            plan = np.zeros((self.mdp.limit, N_OBSERVATIONS), np.int32)
            self.agent.plan(lower(self.mdp.model(self.probe_spaces)), plan)
            return np.eye(1, self.mdp.n_actions, plan[0, observation]).ravel()
        if self.states_probabilities:
            return np.array(self.agent.probabilities(self.converted(observation)), np.float64)
        return self.frequencies(observation)

    @property
    def states_probabilities(self) -> bool:
        return self.probe_spaces.actions == "finite" and has_exact_probabilities(type(self.agent))

    def frequencies(self, observation: int) -> NDArray[np.float64]:
        n = self.mdp.n_actions
        taken = [
            self.probe_spaces.action_index(action, n) for action in self.draws(observation, DRAWS)
        ]
        return np.bincount(taken, minlength=n) / DRAWS

    def draws(self, observation: int, count: int) -> list[Any]:
        rng, drawn = np.random.default_rng(observation), []
        with isolated_globals(observation):
            for _ in range(count):
                self.agent.reset_memory()
                action = self.agent.decide(self.converted(observation), rng)
                drawn.append(
                    action if self.probe_spaces.actions == "finite" else np.ravel(action) + 0
                )
        return drawn

    def preference(self, observation: int) -> float:
        """The probability of the measured action or, from a predictor, the value of taking it."""
        if isinstance(self.agent, Predictor):
            return float(self.agent.value(self.converted(observation)))
        return float(self.action_probabilities(observation)[self.mdp.measured_action])

    def outputs(self) -> list[Any]:
        """The agent's values, probabilities or sampled actions, for each observation."""
        if isinstance(self.agent, Predictor):
            return [self.preference(observation) for observation in range(N_OBSERVATIONS)]
        if isinstance(self.agent, Planner) or self.states_probabilities:
            return [self.action_probabilities(observation) for observation in range(N_OBSERVATIONS)]
        return [self.draws(observation, 8) for observation in range(N_OBSERVATIONS)]

    def converted(self, observation: int) -> Any:
        return self.adapter.convert(self.probe_spaces.encode(observation))


@dataclass(frozen=True)
class TrainedAgent(ProbedAgent):
    result: Result
    arrays: Mapping[str, NDArray[Any]]  # copied before anything was asked of the agent

    def matches(self, other: "TrainedAgent") -> bool:
        """Whether two runs took the same steps and learned the same, as far as can be seen."""
        return (
            self.result.online == other.result.online
            and self.arrays.keys() == other.arrays.keys()
            and all(np.array_equal(self.arrays[name], other.arrays[name]) for name in self.arrays)
            and np.array_equal(self.outputs(), other.outputs())
        )


class ProbeRunner:
    """Trains one agent class on probes.

    It is also the plugin that gives the engine this agent and the probes' models.
    """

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

        # The engine does not return its agent, so it gets a subclass whose `__new__` keeps it here.
        return {CANDIDATE: type(self.cls.__name__, (self.cls,), {"__new__": construct})}

    @hookimpl
    def zoo_model(self, env: gymnasium.Env[Any, Any]) -> Model | None:
        if isinstance(env, Probe) and env.modelled and env.probe_spaces.actions == "finite":
            return env.mdp.model(env.probe_spaces)
        return None

    def spec(
        self,
        mdp: TinyMDP,
        probe_spaces: ProbeSpaces,
        steps: int,
        evaluations: int = 1,
        modelled: bool = True,
    ) -> RunSpec:
        options = {"mdp": mdp, "probe_spaces": probe_spaces, "modelled": modelled}
        env = EnvSpec(PROBE, options, mdp.limit)
        predicted = Prediction(policy=[mdp.measured_action] * N_OBSERVATIONS, gamma=DISCOUNT)
        spec = RunSpec(
            CANDIDATE,
            self.given,
            env,
            env,
            Budget(steps),
            prediction=predicted if issubclass(self.cls, Predictor) else None,
            evaluations=evaluations,
            eval_episodes=2,
            final_episodes=2,
        )
        return self.long_enough(spec)

    def long_enough(self, spec: RunSpec) -> RunSpec:
        """Return the spec, with a larger budget if the agent refuses its budget as too small."""
        try:
            self.adapters_for(spec)
        except BudgetTooSmall:
            if spec.budget.amount < LONGEST_WARM_UP:
                return self.long_enough(replace(spec, budget=Budget(2 * spec.budget.amount)))
            raise
        return spec

    def adapters_for(self, spec: RunSpec) -> tuple[Adapter, Adapter]:
        """Return the adapters of observations and actions, or raise the agent's Unsuitable."""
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
        self,
        mdp: TinyMDP,
        probe_spaces: ProbeSpaces,
        steps: int,
        evaluations: int = 1,
        modelled: bool = True,
    ) -> TrainedAgent:
        spec = self.spec(mdp, probe_spaces, steps, evaluations, modelled)
        with registered(), contextlib.closing(StandInCache(self.registry)) as stand_in_cache:
            result, arrays = run(stand_in_cache, spec, 0, "python")
        copies = {name: np.array(array) for name, array in arrays.items()}
        return TrainedAgent(
            *self.made, mdp, probe_spaces, self.adapters_for(spec)[0], result, copies
        )

    def untrained(self, like: ProbedAgent) -> ProbedAgent:
        """Make a new agent for the same task, with another seed."""
        params = resolve(self.cls, like.task, self.given)
        agent = lower(self.cls(like.task, np.random.default_rng(1), **params))
        return ProbedAgent(agent, like.task, like.mdp, like.probe_spaces, like.adapter)


@contextlib.contextmanager
def registered() -> Iterator[None]:
    gymnasium.register(PROBE, f"{Probe.__module__}:{Probe.__name__}")
    try:
        yield
    finally:
        del gymnasium.registry[PROBE]
