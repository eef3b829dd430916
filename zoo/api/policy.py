"""A trained policy, rebuilt from the store and from the code that the matchup file names."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ValidationError

from zoo.compiler import lower
from zoo.engine.run import with_plugins
from zoo.engine.run_envs import RunEnvs
from zoo.engine.stand_ins.selection import StandInCache
from zoo.environments.bounds.real_envs import Observer
from zoo.environments.instance import Instance, WholeEpisodes
from zoo.environments.making import Env, Step, Wrapper, constructing, wrap
from zoo.environments.masks import by_index, mask_of
from zoo.environments.registrations import find_env
from zoo.environments.space_conversion import Space, adapt_observations
from zoo.environments.wrapper_state import PREFIX, restore_arrays
from zoo.importing.serialisation import unpack
from zoo.interface.agent import Agent, Form, Planner, Predictor, SelfTrainingAgent, overrides
from zoo.interface.errors import BadInput, summarise
from zoo.interface.model import Model
from zoo.interface.parameters import REQUIRED, parameters_of
from zoo.planning.plan import Plan
from zoo.records.json_data import to_json_data
from zoo.records.result import Result
from zoo.records.spec import RunSpec
from zoo.registry.defaults import resolve
from zoo.registry.plugins import Registry
from zoo.seeding.global_generators import isolated_globals
from zoo.seeding.streams import Stream, derive


class Policy:
    """A trained policy. Call it on the environment's observations; `reset` it for each episode.

    The policy includes the matchup's wrappers and what they learned. `agent` is the trained agent.
    """

    def __init__(
        self,
        plan: Plan,
        key: str,
        seed: int,
        result: Result,
        arrays: Mapping[str, NDArray[Any]],
        params: Mapping[str, Any],
    ) -> None:
        self._local, self._seed, self._arrays, self._params = plan.local, seed, arrays, params
        self._modules: dict[str, ModuleType] = {}
        with self._scope(), isolated_globals(derive(seed, Stream.GLOBAL)):
            spec: RunSpec = unpack(plan.packed[key].content)
            spec = self._spec = replace(spec, always_converts=result.observation_form is None)
            registry = with_plugins(Registry(), self._local, spec, seed)
            cls = registry.agent(spec.agent).cls
            self._registration = find_env(spec.env.id)[1]
            with (
                contextlib.closing(StandInCache(registry)) as cache,
                RunEnvs(cache, cls, spec, seed, allow_twins=False) as self._envs,
            ):
                self.agent = self._restore_agent(cls)
            with self._make_instance(replace(spec, wrappers=())).counted.env as env:
                self._interceptor = ActionInterceptor(env)
                with constructing(derive(seed, Stream.CONSTRUCTION, 1)):
                    self._wrapped = wrap(self._interceptor, spec.wrappers)
                restore_arrays(self._wrapped, self._interceptor, arrays)
        if self.agent.has_mode:  # store format 1 has `deterministic` in the parameters
            self.agent.use_mode = bool(result.deterministic or params.get("deterministic"))
        self._observer = Observer(self._envs.interface.observation_space, self._envs.observations)
        self.reset(seed)

    def _scope(self) -> contextlib.AbstractContextManager[None]:
        return self._local.importable(keeping=self._modules)

    def _make_instance(self, spec: RunSpec, render_mode: str | None = None) -> Instance:
        gymnasium.registry[self._registration.id] = self._registration
        shown = {"render_mode": render_mode} if render_mode else {}
        env = replace(spec.eval_env, kwargs={**spec.eval_env.kwargs, **shown})
        instance = Instance(replace(spec, score=None), env, self._seed)
        restore_arrays(instance.env, instance.counted, self._arrays)
        return instance

    def _restore_agent(self, cls: type[Agent]) -> Agent:
        envs, spec = self._envs, self._spec
        if issubclass(cls, Predictor):
            raise BadInput(f"{spec.agent} estimates values, and has no policy.")
        rng = np.random.default_rng(derive(self._seed, Stream.AGENT))
        params = resolve(cls, envs.task, spec.given)
        agent = lower(cls(envs.task, rng, **params_as_trained(cls, params, self._params)))
        if isinstance(agent, Planner):
            seen, model = envs.interface.observation_space, envs.require_stand_ins().require_model()
            envs.observations = adapt_observations(seen, [Form.RAW])
            return PlanFollower(agent, model, seen, spec.env.max_episode_steps)
        own = {name: array for name, array in self._arrays.items() if not name.startswith(PREFIX)}
        if not own and (overrides(cls, "learn") or issubclass(cls, SelfTrainingAgent)):
            fix = "Name its arrays in `learned`, or give it `arrays` and `restore`."
            raise BadInput(f"{spec.agent} stores nothing of what it learns. {fix}")
        try:
            agent.restore(own)
        except Exception as error:
            raise BadInput(f"cannot restore {spec.agent}: {summarise(error)}") from error
        return agent

    def reset(self, seed: int | None = None) -> None:
        """Start a new episode. A seed restarts the random numbers of a stochastic policy."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._previous: list[Any] = []  # the last action, whose step the wrappers have not finished
        self.agent.reset_memory()

    def __call__(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """Return the action for `env.step`. A matchup with `action_masks` needs `mask` too."""
        if self._spec.env.masked and mask is None:
            raise BadInput(
                "this policy was trained with masks. Give one, as in info['action_mask']."
            )
        with self._scope():
            if not self._spec.wrappers:
                return self._decide(observation, mask)
            # Pass the observation up through the wrappers, then the action down through them.
            self._interceptor.pending = [observation]
            try:
                wrapped, previous = self._wrapped, self._previous
                seen = (wrapped.step(*previous) if previous else wrapped.reset())[0]
            except ActionIntercepted:
                fix = "Play it with `episode`."
                raise BadInput(f"one of its wrappers takes steps of its own. {fix}") from None
            self._previous = [self._decide(seen, mask)]
            try:
                wrapped.step(*self._previous)
            except ActionIntercepted as intercepted:
                return intercepted.args[0]
        raise BadInput("one of its wrappers did not pass the action on. Play it with `episode`.")

    def _decide(self, observation: Any, mask: ArrayLike | None) -> Any:
        actions = self._envs.actions
        if self._spec.env.masked:
            allowed, space = np.array(mask, np.bool_), self._envs.interface.action_space
            self.agent.allow(by_index(space, allowed) if actions.form is Form.INDEX else allowed)
        return actions.convert(self.agent.decide(self._observer.to_agent(observation), self._rng))

    def make_env(self, render_mode: str | None = None) -> Env:
        """Make an environment like the one that scored the policy, minus the matchup's wrappers."""
        with self._scope():
            return self._make_instance(replace(self._spec, wrappers=()), render_mode).counted.env

    def episode(
        self, seed: int = 0, render_mode: str | None = None
    ) -> Iterator[tuple[Env, Any, float]]:
        """Play an episode. Yield (environment, action, reward) after the reset and each step."""
        with self._scope():
            instance = self._make_instance(self._spec, render_mode)
        counted, counter = instance.counted, instance.counted.counter
        with WholeEpisodes(instance, counter, None) as env:
            with self._scope():
                self.reset(derive(seed, Stream.POLICY))
                observation, info = env.reset(seed=seed)
            yield counted.env, None, 0.0
            while not counter.episodes:
                with self._scope():
                    mask = mask_of(env, info) if self._spec.env.masked else None
                    action, before = self._decide(observation, mask), counted.score
                    observation, *_, info = env.step(action)
                yield counted.env, action, counter.total + counted.score - before


def params_as_trained(
    cls: type[Agent], params: Mapping[str, Any], stored: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the parameters that the agent was trained with, even if defaults changed since.

    A parameter that did not exist then takes its constructor's default.
    """
    found, declared = dict(params), parameters_of(cls)
    for name, value in params.items():
        if name not in stored:
            found[name] = value if declared[name].default is REQUIRED else declared[name].default
        elif to_json_data(value) != stored[name] and is_plain_data(value):
            with contextlib.suppress(ValidationError):  # a value that is no longer allowed
                found[name] = declared[name].validate(stored[name])
    return found


def is_plain_data(value: Any) -> bool:
    """Whether the store holds the value itself. For other objects it holds only a description."""
    return isinstance(value, str | int | float | list | tuple | dict | BaseModel | None)


class ActionIntercepted(BaseException):
    """Carries the action that the wrappers passed down, for the policy's caller to take."""


class ActionInterceptor(Wrapper):
    """The innermost wrapper, which lets the other wrappers run without a real environment.

    Once `pending` is a list, it takes no real steps. It returns the pending observation if there is
    one, and otherwise raises ActionIntercepted.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.pending: list[Any] | None = None

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(**arguments) if self.pending is None else (self.pending.pop(), {})

    def step(self, action: Any) -> Step:
        if self.pending is None:
            return self.env.step(action)
        if not self.pending:
            raise ActionIntercepted(action)
        return self.pending.pop(), 0.0, False, False, {}


class PlanFollower(Agent):
    """Acts on a planner's plan. Each observation must identify one state of the model."""

    def __init__(self, planner: Planner, model: Model, space: Space, limit: int) -> None:
        self.index = adapt_observations(space, [Form.INDEX]).convert
        live = model.live_states().tolist()
        self.states = {self.index(model.observations[state]): state for state in live}
        if len(self.states) < len(live):
            raise BadInput("a planner sees the true state, which this environment does not show.")
        self.actions = np.zeros((limit, model.n_states), np.int32)
        planner.plan(model, self.actions)

    def reset_memory(self) -> None:
        self.time = -1

    def decide(self, observation: Any, rng: np.random.Generator) -> int:
        self.time = min(self.time + 1, len(self.actions) - 1)
        return int(self.actions[self.time, self.states[self.index(observation)]])
