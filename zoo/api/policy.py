"""A trained policy, put back together from the store and the code that the matchup file names."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ValidationError

from zoo.agent import Agent, Form, Planner, Predictor, SelfTrainingAgent, overrides
from zoo.compiler import lower
from zoo.config.environments import Env, mask_of, wrap
from zoo.config.keys import plain
from zoo.config.objects import unpack
from zoo.config.plan import Plan
from zoo.engine.arena import Arenas
from zoo.engine.seeding import Stream, derive, own_globals
from zoo.engine.stage import Stage
from zoo.engine.wrapper_state import PREFIX, restore_state
from zoo.errors import BadInput, summarise
from zoo.model import Model
from zoo.parameters import REQUIRED, parameters_of, resolve
from zoo.registry import Registry
from zoo.spaces import adapt_observations


class Policy:
    """Call it on the environment's own observations, and `reset` it before each episode.

    The matchup's wrappers are part of it, with what they learned. `agent` is the trained agent.
    """

    def __init__(
        self,
        plan: Plan,
        key: str,
        seed: int,
        arrays: Mapping[str, NDArray[Any]],
        params: Mapping[str, Any],
    ) -> None:
        self._local, self._arrays, self._params = plan.local, arrays, params
        self._modules: dict[str, ModuleType] = {}
        with self._scope(), own_globals(derive(seed, Stream.GLOBAL)):
            spec = self._spec = unpack(plan.packed[key])
            registry = Registry().extended(self._local, spec.plugins)
            cls = registry.agent(spec.agent).cls
            self._registration = gymnasium.registry[spec.env.id.rpartition(":")[2]]
            self._stage = Stage(Arenas(registry), cls, spec, seed, allow_twins=False)
            self._relay = Relay(self._stage.make(spec.eval_env))
            self._wrapped = self._wrap(self._relay)
            self.agent = self._trained(cls)
        self.reset(seed)

    def _scope(self) -> contextlib.AbstractContextManager[None]:
        return self._local.importable(keeping=self._modules)

    def _wrap(self, env: "Relay") -> Env:
        wrapped = wrap(env, self._spec.wrappers)
        restore_state(wrapped, Relay, self._arrays)
        return wrapped

    def _trained(self, cls: type[Agent]) -> Agent:
        stage, spec = self._stage, self._spec
        if issubclass(cls, Predictor):
            raise BadInput(f"{spec.agent} estimates values, and has no policy.")
        rng = np.random.default_rng(derive(stage.seed, Stream.AGENT))
        params = resolve(cls, stage.task, spec.given)
        agent = lower(cls(stage.task, rng, **as_trained(cls, params, self._params)))
        if isinstance(agent, Planner):
            stage.observations = adapt_observations(self._relay.observation_space, [Form.RAW])
            return Scheduled(agent, stage.eval_arena.require_model(), stage)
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
        """Forget the episode. A seed restarts the stream of a policy that draws its actions."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._previous: list[Any] = []  # the action that the wrappers have yet to see through
        self.agent.reset_memory()

    def __call__(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """The action for `env.step`. In a matchup with `action_masks`, give the legal ones too."""
        if self._spec.env.masked and mask is None:
            raise BadInput(
                "this policy was trained with masks. Give one, as in info['action_mask']."
            )
        with self._scope():
            if not self._spec.wrappers:
                return self._decide(observation, mask)
            self._relay.pending = [observation]
            try:
                wrapped, previous = self._wrapped, self._previous
                seen = (wrapped.step(*previous) if previous else wrapped.reset())[0]
            except Asked:
                fix = "Play it with `episode`."
                raise BadInput(f"one of its wrappers takes steps of its own. {fix}") from None
            self._previous = [self._decide(seen, mask)]
            try:
                wrapped.step(*self._previous)
            except Asked as asked:
                return asked.args[0]
        raise BadInput("one of its wrappers did not pass the action on. Play it with `episode`.")

    def _decide(self, observation: Any, mask: ArrayLike | None) -> Any:
        if self._spec.env.masked:
            self.agent.allow(np.array(mask, np.bool_))
        action = self.agent.decide(self._stage.observations.convert(observation), self._rng)
        return self._stage.actions.convert(action)

    def make_env(self, render_mode: str | None = None) -> Env:
        """A new environment like the one that scored the policy, without wrappers."""
        spec, shown = self._spec.eval_env, {"render_mode": render_mode} if render_mode else {}
        with self._scope():
            gymnasium.registry[self._registration.id] = self._registration
            return self._stage.make(replace(spec, kwargs={**spec.kwargs, **shown}))

    def episode(
        self, seed: int = 0, render_mode: str | None = None
    ) -> Iterator[tuple[Env, Any, float]]:
        """Play one. Yields the environment, the action and the reward, from the reset on."""
        with self.make_env(render_mode) as env:
            with self._scope():
                self.reset(derive(seed, Stream.POLICY))
                wrapped = self._wrap(relay := Relay(env))
                observation, info = wrapped.reset(seed=seed)
            yield env, None, 0.0
            while not relay.over:
                with self._scope():
                    mask = mask_of(wrapped, info) if self._spec.env.masked else None
                    action, before = self._decide(observation, mask), relay.total
                    observation, *_, info = wrapped.step(action)
                yield env, action, relay.total - before


def as_trained(
    cls: type[Agent], params: Mapping[str, Any], stored: Mapping[str, Any]
) -> dict[str, Any]:
    """Defaults may have changed since. A parameter that is new takes its constructor's default."""
    found, declared = dict(params), parameters_of(cls)
    for name, value in params.items():
        if name not in stored:
            found[name] = value if declared[name].default is REQUIRED else declared[name].default
        elif plain(value) != stored[name] and is_data(value):
            with contextlib.suppress(ValidationError):  # a value that is no longer allowed
                found[name] = declared[name].validate(stored[name])
    return found


def is_data(value: Any) -> bool:
    """Of any other object, only a description is stored."""
    return isinstance(value, str | int | float | list | tuple | dict | BaseModel | None)


class Asked(BaseException):
    """Carries the action that the wrappers hand down, whose outcome only the caller can tell."""


class Relay(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Lies beneath the wrappers. Once `pending` is a list, it shows that and takes no real step."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.pending: list[Any] | None = None
        self.total, self.over = 0.0, False

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(**arguments) if self.pending is None else (self.pending.pop(), {})

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self.pending is None:
            _, reward, terminated, truncated, _ = step = self.env.step(action)
            self.total, self.over = self.total + float(reward), self.over or terminated or truncated
            return step
        if not self.pending:
            raise Asked(action)
        return self.pending.pop(), 0.0, False, False, {}


class Scheduled(Agent):
    """A planner's plan, for an environment whose observations tell its states apart."""

    def __init__(self, planner: Planner, model: Model, stage: Stage) -> None:
        self.index = adapt_observations(stage.observations.space, [Form.INDEX]).convert
        live = model.live_states().tolist()
        self.states = {self.index(model.observations[state]): state for state in live}
        if len(self.states) < len(live):
            raise BadInput("a planner sees the true state, which this environment does not show.")
        self.actions = np.zeros((stage.spec.env.max_episode_steps, model.n_states), np.int32)
        planner.plan(model, self.actions)

    def reset_memory(self) -> None:
        self.time = -1

    def decide(self, observation: Any, rng: np.random.Generator) -> int:
        self.time = min(self.time + 1, len(self.actions) - 1)
        return int(self.actions[self.time, self.states[self.index(observation)]])
